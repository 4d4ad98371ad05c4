package render_test

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/kubectl-kz/kubectl-kz/test/growth"
	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

// BenchmarkShapes reports how many times as long ten times the input takes, and how soon input past a limit is refused.
func BenchmarkShapes(b *testing.B) {
	plugin := buildPlugin(b)
	for _, shape := range growth.Shapes() {
		b.Run(shape.Name, func(b *testing.B) {
			for b.Loop() {
				last := runShape(b, plugin, shape, shape.Size)
				if usual := last; shape.Refusal == "" {
					last = runShape(b, plugin, shape, 10*shape.Size)
					b.ReportMetric(last.cpu.Seconds()/usual.cpu.Seconds(), "times-as-long")
				}
				b.ReportMetric(last.cpu.Seconds(), "cpu-s")
				b.ReportMetric(float64(last.peakKiB)/1024, "peak-MiB")
			}
		})
	}
}

func runShape(b *testing.B, plugin string, shape growth.Shape, size int) run {
	b.Helper()
	// A limit that fails must not take the machine down.
	capped := []string{"-c", `ulimit -v 6000000; ulimit -t 60; exec "$0" "$@"`, plugin}
	command := exec.CommandContext(b.Context(), "sh", append(capped, shape.Args...)...)
	command.Dir = b.TempDir()
	harness.Must(b, txtar.Write(txtar.Parse([]byte(shape.Archive(size))), command.Dir))
	output, _ := command.CombinedOutput()
	state := command.ProcessState
	if refused := state.ExitCode() != 0 && state.ExitCode() != 1; refused != (shape.Refusal != "") || !strings.Contains(string(output), shape.Refusal) {
		b.Fatalf("at %d: %s: %s", size, state, output[max(len(output)-500, 0):])
	}
	result := run{cpu: state.UserTime() + state.SystemTime()}
	if usage, ok := state.SysUsage().(*syscall.Rusage); ok {
		result.peakKiB = usage.Maxrss
	}
	return result
}
