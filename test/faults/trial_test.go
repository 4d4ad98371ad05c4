package faults

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

// lockExpiry is ample for the lock of a killed run to expire.
const lockExpiry = time.Minute

// trial is one run of a story, in a namespace of its own.
type trial struct {
	*harness.Workspace
	t          *testing.T
	harness    *harness.Harness
	story      story
	recordFile string
	before     snapshot

	killable context.Context
	kill     func()
	exitCode int
	output   string
	after    snapshot
	unwell   error // why the new version was not running after the command, if it was not
}

func newTrial(t *testing.T, h *harness.Harness, s story) *trial {
	t.Helper()
	home := t.TempDir()
	workspace, err := h.NewWorkspace(t.Context(), "faults-"+s.name, home)
	harness.Must(t, err)
	tr := &trial{Workspace: workspace, t: t, harness: h, story: s, recordFile: filepath.Join(home, "record.json")}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the command exited with %d:\n%s", tr.exitCode, tr.output)
		}
		harness.Must(t, tr.Remove(context.WithoutCancel(t.Context())))
	})
	tr.killable, tr.kill = context.WithCancel(t.Context())
	for _, overlay := range s.before {
		tr.kubectl(shipArguments(overlay)...)
	}
	for _, bystander := range []string{"orphan", "borrowed"} {
		tr.kubectl("apply", "--server-side", "--validate=false", "-k", bystander)
	}
	tr.before = tr.snapshot()
	return tr
}

// runCommand runs the story's command, whatever comes of it.
func (tr *trial) runCommand(flags ...string) {
	tr.output, tr.exitCode = tr.run(tr.killable, slices.Concat(tr.story.command, flags, []string{"--record", tr.recordFile}))
}

// runAgain runs a command with no fault. Only a lock that has yet to expire may stand in its way.
func (tr *trial) runAgain(args []string) {
	for deadline := time.Now().Add(lockExpiry); ; time.Sleep(3 * time.Second) {
		output, code := tr.run(tr.t.Context(), args)
		if code == 0 {
			return
		}
		if !strings.Contains(output, "is locked by") || time.Now().After(deadline) {
			tr.t.Fatalf("the next %s exited with %d:\n%s", args[1], code, output)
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

func (tr *trial) run(ctx context.Context, args []string) (output string, exitCode int) {
	return tr.Run(ctx, "testdata", append([]string{"kubectl"}, args...)...)
}
