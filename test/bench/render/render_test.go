// Package render_test times 'kubectl kz build', findings included, beside 'kustomize build':
//
//	go test ./test/bench/render -run '^$' -bench . -benchtime 1x -timeout 30m
//
// KUSTOMIZE names the program to compare with. By default it is the test cluster's, and else the one on PATH.
// KZ_BENCH_TREES names a file that lists more trees, one at the start of each line, relative to that file.
package render_test

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kubectl-kz/kubectl-kz/test/cluster"
	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

// run is what building some trees, one process after another, gave and took.
type run struct {
	output    []byte
	exitCode  int
	wall, cpu time.Duration
	peakKiB   int64
}

func build(b *testing.B, program string, dirs ...string) run {
	b.Helper()
	var total run
	for _, dir := range dirs {
		one := measure(b, exec.CommandContext(b.Context(), program, "build", dir))
		// Some listed trees fail, and must do so for both programs.
		total.output = fmt.Appendln(append(total.output, one.output...), dir, one.exitCode == 0)
		total.wall, total.cpu, total.peakKiB = total.wall+one.wall, total.cpu+one.cpu, max(total.peakKiB, one.peakKiB)
	}
	return total
}

func measure(b *testing.B, command *exec.Cmd) run {
	b.Helper()
	start := time.Now()
	output, err := command.Output()
	state := command.ProcessState
	if state == nil {
		b.Fatal(err)
	}
	r := run{output: output, exitCode: state.ExitCode(), wall: time.Since(start), cpu: state.UserTime() + state.SystemTime()}
	if usage, ok := state.SysUsage().(*syscall.Rusage); ok {
		r.peakKiB = usage.Maxrss
	}
	return r
}

func kustomize(b *testing.B) string {
	b.Helper()
	config, err := cluster.ConfigFromEnv()
	harness.Must(b, err)
	installed, _ := exec.LookPath(filepath.Join(config.Bin(), "kustomize"))
	return cmp.Or(os.Getenv("KUSTOMIZE"), installed, "kustomize")
}

func compare(b *testing.B, plugin string, dirs ...string) {
	b.Helper()
	for b.Loop() {
		theirs, ours := build(b, kustomize(b), dirs...), build(b, plugin, dirs...)
		if !bytes.Equal(ours.output, theirs.output) {
			b.Fatal("the outputs differ; is that kustomize 5.8.1?")
		}
		b.ReportMetric(ours.wall.Seconds(), "kz-s")
		b.ReportMetric(theirs.wall.Seconds(), "kustomize-s")
		b.ReportMetric(theirs.wall.Seconds()/ours.wall.Seconds(), "times-as-fast")
		b.ReportMetric(theirs.cpu.Seconds()/ours.cpu.Seconds(), "times-less-cpu")
	}
}

func buildPlugin(b *testing.B) string {
	b.Helper()
	plugin := filepath.Join(b.TempDir(), "kubectl-kz")
	command := exec.CommandContext(b.Context(), "go", "build", "-o", plugin, "./cmd/kubectl-kz")
	command.Dir, command.Stderr = harness.Root(), os.Stderr
	harness.Must(b, command.Run())
	return plugin
}

func BenchmarkBesideKustomize(b *testing.B) {
	plugin := buildPlugin(b)
	for _, objects := range []int{1600, 4000} {
		b.Run(fmt.Sprint(objects, "-objects"), func(b *testing.B) { compare(b, plugin, writeFleet(b, objects)) })
	}
	if list := os.Getenv("KZ_BENCH_TREES"); list != "" {
		b.Run("listed-trees", func(b *testing.B) { compare(b, plugin, listedTrees(b, list)...) })
	}
}

func BenchmarkGrowth(b *testing.B) {
	plugin := buildPlugin(b)
	for _, objects := range []int{400, 4000, 40000} {
		b.Run(fmt.Sprint(objects, "-objects"), func(b *testing.B) {
			overlay := writeFleet(b, objects)
			for b.Loop() {
				ours := build(b, plugin, overlay)
				if got := bytes.Count(ours.output, []byte("\nkind: ")); got != objects {
					b.Fatalf("got %d objects", got)
				}
				b.ReportMetric(ours.wall.Seconds(), "kz-s")
				b.ReportMetric(ours.cpu.Seconds(), "cpu-s")
				b.ReportMetric(float64(ours.peakKiB)/1024, "peak-MiB")
			}
		})
	}
}

func listedTrees(b *testing.B, list string) []string {
	b.Helper()
	text, err := os.ReadFile(list)
	harness.Must(b, err)
	var dirs []string
	for line := range strings.Lines(string(text)) {
		name, _, _ := strings.Cut(strings.TrimSpace(line), "\t")
		dir := filepath.Join(filepath.Dir(list), name)
		if _, err := os.Stat(dir); err == nil && name != "" {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
