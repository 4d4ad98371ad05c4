package render_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubectl-kz/kubectl-kz/test/bench/fleet"
	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

var monorepoApps = flag.Int("apps", 50, "how many bases the monorepo has, with eight overlays each")

// monorepo is a Git repository of many overlays.
type monorepo struct {
	fleet.Fleet

	overlays []string
}

func writeMonorepo(b *testing.B, apps int) monorepo {
	b.Helper()
	m := monorepo{Fleet: fleet.Fleet{Dir: b.TempDir(), Apps: apps, Replicas: 1}}
	var err error
	m.overlays, err = m.WriteMonorepo()
	harness.Must(b, err)
	for _, args := range []string{"init -q", "add .", "-c user.name=Test -c user.email=test@example.invalid commit -qm Add"} {
		m.run(b, 0, "git", strings.Fields(args)...)
	}
	return m
}

func (m monorepo) run(b *testing.B, exitCode int, program string, args ...string) run {
	b.Helper()
	command := exec.CommandContext(b.Context(), program, args...)
	command.Dir = m.Dir
	r := measure(b, command)
	if r.exitCode != exitCode {
		b.Fatalf("%s %q exits %d: %s", program, args, r.exitCode, r.output)
	}
	return r
}

func (m monorepo) check(b *testing.B, plugin string) run {
	b.Helper()
	r := m.run(b, 0, plugin, "check", "./...")
	if want := fmt.Sprintf("%d overlays checked: no findings\n", len(m.overlays)); string(r.output) != want {
		b.Fatalf("got %s", r.output)
	}
	return r
}

// loop runs kustomize for each overlay, on all cores.
func (m monorepo) loop(b *testing.B) time.Duration {
	b.Helper()
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	program, start := kustomize(b), time.Now()
	for _, dir := range m.overlays {
		group.Go(exec.CommandContext(b.Context(), program, "build", dir).Run)
	}
	harness.Must(b, group.Wait())
	return time.Since(start)
}

func BenchmarkMonorepoBesideKustomize(b *testing.B) {
	plugin, m := buildPlugin(b), writeMonorepo(b, *monorepoApps)
	for b.Loop() {
		harness.Must(b, m.WriteApp(0, "busybox", "quiet"))
		before, check := m.loop(b), m.check(b, plugin)
		harness.Must(b, m.WriteApp(0, "busybox", "loud"))
		after, diff := m.loop(b), m.run(b, 1, plugin, "diff", "./...", "--against", "HEAD", "-o", "json")
		var affected struct{ Overlays []json.RawMessage }
		if harness.Must(b, json.Unmarshal(diff.output, &affected)); len(affected.Overlays) != len(fleet.Environments) {
			b.Fatalf("%d overlays are affected", len(affected.Overlays))
		}
		b.ReportMetric(before.Seconds(), "loop-s")
		b.ReportMetric(check.wall.Seconds(), "check-s")
		b.ReportMetric(before.Seconds()/check.wall.Seconds(), "check-times-as-fast")
		b.ReportMetric(diff.wall.Seconds(), "diff-s")
		b.ReportMetric((before+after).Seconds()/diff.wall.Seconds(), "diff-times-as-fast")
	}
}

func BenchmarkMonorepoGrowth(b *testing.B) {
	plugin, small, large := buildPlugin(b), writeMonorepo(b, *monorepoApps), writeMonorepo(b, 10**monorepoApps)
	for b.Loop() {
		few, many := small.check(b, plugin), large.check(b, plugin)
		b.ReportMetric(many.wall.Seconds(), "kz-s")
		b.ReportMetric(many.wall.Seconds()/few.wall.Seconds(), "times-as-long")
		b.ReportMetric(float64(many.peakKiB)/1024, "peak-MiB")
	}
}
