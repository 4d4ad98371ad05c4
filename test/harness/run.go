package harness

import (
	"context"
	"os/exec"

	"github.com/kubectl-kz/kubectl-kz/test/cluster/sandbox"
)

// ExitKilled is the exit code of a program whose context ended.
const ExitKilled = 137

// Command finds a program on the workspace's PATH. env and kubectl each become the next program, so a kill reaches kz.
func (w *Workspace) Command(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "env", args...)
	cmd.Dir, cmd.Env = dir, w.Env
	return cmd
}

// Run runs a program, and returns both its streams. The exit code is -1 if it could not start.
func (w *Workspace) Run(ctx context.Context, dir string, args ...string) (output string, exitCode int) {
	cmd := w.Command(ctx, dir, args...)
	text, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		return err.Error(), -1
	}
	return string(text), sandbox.ExitCode(cmd.ProcessState)
}
