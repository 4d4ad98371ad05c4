package faults

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-kz/kubectl-kz/test/cluster/sandbox"
	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

const (
	exitKilled = 137
	// lockExpiry is ample for the lock of a killed run to expire.
	lockExpiry = time.Minute
)

// trial is one run of a story, in a namespace of its own.
type trial struct {
	*harness.Workspace
	t          *testing.T
	harness    *harness.Harness
	story      story
	recordFile string
	before     snapshot

	shipContext context.Context
	killShip    func()
	exitCode    int
	output      string
	after       snapshot
	unwell      error // why the new version was not running after the ship, if it was not
}

func newTrial(t *testing.T, h *harness.Harness, s story) *trial {
	t.Helper()
	home := t.TempDir()
	workspace, err := h.NewWorkspace(t.Context(), "faults-"+s.name, home)
	harness.Must(t, err)
	tr := &trial{Workspace: workspace, t: t, harness: h, story: s, recordFile: filepath.Join(home, "record.json")}
	t.Cleanup(func() { harness.Must(t, tr.Remove(context.WithoutCancel(t.Context()))) })
	tr.shipContext, tr.killShip = context.WithCancel(t.Context())
	if s.before != "" {
		tr.kubectl(shipArguments(s.before)...)
	}
	for _, bystander := range []string{"orphan", "borrowed"} {
		tr.kubectl("apply", "--server-side", "--validate=false", "-k", bystander)
	}
	tr.before = tr.snapshot()
	return tr
}

// With --require-observed, a Pod that kz could not look into is no success.
func shipArguments(overlay string, flags ...string) []string {
	return slices.Concat([]string{"kz", "ship", overlay, "--name", "web", "--prune", "--require-observed", "--timeout", "40s"}, flags)
}

// ship runs the story's ship, whatever comes of it.
func (tr *trial) ship(flags ...string) {
	tr.output, tr.exitCode = tr.run(tr.shipContext, shipArguments(tr.story.overlay, append(flags, "--record", tr.recordFile)...))
}

// shipAgain ships a good overlay with no fault. Only a lock that has yet to expire may stand in its way.
func (tr *trial) shipAgain() {
	for deadline := time.Now().Add(lockExpiry); ; time.Sleep(3 * time.Second) {
		output, code := tr.run(tr.t.Context(), shipArguments("new"))
		if code == 0 {
			return
		}
		if !strings.Contains(output, "is locked by") || time.Now().After(deadline) {
			tr.t.Fatalf("the next ship exited with %d:\n%s", code, output)
		}
	}
}

func (tr *trial) kubectl(args ...string) string {
	output, code := tr.run(tr.t.Context(), args)
	if code != 0 {
		tr.t.Fatalf("kubectl %s exited with %d:\n%s", args, code, output)
	}
	return output
}

// command finds kubectl on the workspace's PATH. env and kubectl each become the next program, so a kill reaches kz.
func (tr *trial) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "env", append([]string{"kubectl"}, args...)...)
	cmd.Dir, cmd.Env = "testdata", tr.Env
	return cmd
}

func (tr *trial) run(ctx context.Context, args []string) (output string, exitCode int) {
	cmd := tr.command(ctx, args...)
	text, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		return err.Error(), -1
	}
	return string(text), sandbox.ExitCode(cmd.ProcessState)
}
