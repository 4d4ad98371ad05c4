package change

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/cleanup"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/release"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// findDeletions returns the record that --restore names, if its run may have deleted something.
func findDeletions(ctx context.Context, env Env, options GCOptions) (*record.Record, error) {
	if options.Restore == "" {
		return nil, nil //nolint:nilnil // Without --restore there is none.
	}
	if sameFile(options.Restore, options.Record.File) {
		return nil, fmt.Errorf("--record would overwrite %s, which holds the objects to restore; name another file", options.Restore)
	}
	stored, err := release.FindRecord(ctx, options.Restore, env.Connect)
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

// planRestore dry-runs the creation of what another run deleted. It returns no write if nothing can come back.
func planRestore(ctx context.Context, r *run, undone *record.Record, dryRun bool) (write cleanupWrite, err error) {
	r.journal.Set(func(rec *record.Record) { rec.Release.Namespace = undone.Release.Namespace })
	if undone.Cluster.Server != r.cluster.Server {
		r.journal.Warnf(record.StageCleanup, "run %s went to %s, and this one goes to %s", undone.ID, undone.Cluster.Server, r.cluster.Server)
	}
	gone := cleanup.Restorable(undone.Cleanup)
	err = r.journal.Stage(ctx, record.StageCleanup, func() (string, error) {
		entries, err := cleanup.Restore(ctx, r.cluster, gone, true)
		recordCleanup(r.journal, entries)
		if !dryRun && slices.ContainsFunc(entries, func(entry record.Cleanup) bool { return entry.Action == record.ToRestore }) {
			write = func(ctx context.Context) ([]record.Cleanup, error) {
				return cleanup.Restore(ctx, r.cluster, gone, false)
			}
			err = nil // One that cannot come back does not hold up the rest. The real attempt reports it again.
		}
		return cleanup.Tally(entries), err
	})
	return write, err
}
