package probe

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/settings"
)

const (
	maxOutputKept = 2 << 20
	maxLinesShown = 10
	maxLineShown  = 300
	// A child that a command leaves behind may hold its output open.
	outputDelay = time.Second
)

// runCommand runs a probe's command on this machine, with no shell.
func (p *prober) runCommand(ctx context.Context, probe settings.Probe) outcome {
	if p.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, p.Timeout)
		defer cancel()
	}
	program := probe.Command[0]
	if dir, err := filepath.Abs(p.Dir); err == nil && filepath.Base(program) != program && !filepath.IsAbs(program) {
		program = filepath.Join(dir, program)
	}
	output := &tail{}
	command := exec.CommandContext(ctx, program, probe.Command[1:]...)
	command.Dir, command.Stdout, command.Stderr, command.WaitDelay = p.Dir, output, output, outputDelay
	command.Env = append(command.Environ(), "KZ_CONTEXT="+p.cluster.Context, "KZ_NAMESPACE="+p.Namespace)

	err := command.Run()
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return outcome{passed: true, message: probe.Command[0] + " succeeded"}
	}
	if ctx.Err() != nil {
		err = fmt.Errorf("still running after %s; raise --timeout if it needs longer", p.Timeout)
	}
	lines := append([]string{fmt.Sprintf("%s: %v", probe.Command[0], err)}, lastLines(p.Secrets.String(string(output.kept)))...)
	return outcome{message: strings.Join(lines, "\n")}
}

func lastLines(text string) []string {
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	lines = lines[max(len(lines)-maxLinesShown, 0):]
	for i, line := range lines {
		if len(line) > maxLineShown {
			line = "…" + strings.ToValidUTF8(line[len(line)-maxLineShown:], "")
		}
		lines[i] = "| " + line
	}
	return lines
}

// tail keeps the end of what is written to it.
type tail struct{ kept []byte }

func (t *tail) Write(data []byte) (int, error) {
	if t.kept = append(t.kept, data...); len(t.kept) > 2*maxOutputKept {
		t.kept = append(t.kept[:0], t.kept[len(t.kept)-maxOutputKept:]...)
	}
	return len(data), nil
}
