package change

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/cleanup"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// findDeletions returns the record that --restore names, if its run may have deleted something.
func findDeletions(ctx context.Context, env Env, options GCOptions) (*record.Record, error) {
	if sameFile(options.Restore, options.Record.File) {
		return nil, fmt.Errorf("--record would overwrite %s, which holds what is to be restored; name another file", options.Restore)
	}
	stored, err := FindRecord(ctx, options.Restore, env.Connect)
	if err == nil {
		err = stored.CheckUnedited()
	}
	if err != nil {
		return nil, err
	}
	if rec := stored.Record; rec.DryRun || len(cleanup.Restorable(rec.Cleanup)) == 0 {
		return nil, fmt.Errorf("run %s cleaned nothing up, so there is nothing to restore; name the gc or ship that deleted the ConfigMap", rec.ID)
	}
	return stored.Record, nil
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// restore dry-runs the creation of what another run deleted, and then creates it.
func (c *collection) restore(ctx context.Context, undone *record.Record) error {
	c.record.Release.Namespace = undone.Release.Namespace
	if undone.Cluster.Server != c.cluster.Server {
		c.warnf(record.StageCleanup, "run %s went to %s, and this one goes to %s", undone.ID, undone.Cluster.Server, c.cluster.Server)
	}
	gone := cleanup.Restorable(undone.Cleanup)
	pending := func() bool {
		return slices.ContainsFunc(c.record.Cleanup, func(entry record.Cleanup) bool { return entry.Action == record.ToRestore })
	}
	err := c.stage(ctx, record.StageCleanup, func() (summary string, err error) {
		// One that cannot come back does not hold up the rest. The real attempt reports it again.
		if c.record.Cleanup, err = cleanup.Restore(ctx, c.cluster, gone, true); pending() && !c.options.DryRun {
			err = nil
		}
		return cleanup.Tally(c.record.Cleanup), err
	})
	if err != nil || c.options.DryRun || !pending() {
		return err
	}
	return c.carryOut(ctx, func(ctx context.Context) ([]record.Cleanup, error) {
		return cleanup.Restore(ctx, c.cluster, gone, false)
	})
}
