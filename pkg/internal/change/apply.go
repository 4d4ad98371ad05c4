package change

import (
	"context"
	"time"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/apply"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/release"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

func newWriter(r *run, rel *release.Release, timeout time.Duration) *apply.Writer {
	return &apply.Writer{Cluster: r.cluster, Release: rel.Name, Timeout: timeout, Progress: r.journal.Progress.Counted}
}

// applyEntries writes those of the entries that are pending, and keeps the record true around that.
func applyEntries(ctx context.Context, r *run, s *shipment, entries []*changeset.Entry) error {
	writer := newWriter(r, s.change.release, s.options.Checks.Timeout)
	err := r.journal.Write(entries, func() error { return writer.Apply(ctx, entries) })
	// This is not left to the error, since a signal or a lost lock takes the error's place.
	for _, entry := range entries {
		if entry.HalfReplaced {
			r.journal.Warnf(record.StageApply, "%s is deleted, and its replacement is not confirmed; run the command again to create it", entry.Ref)
		}
	}
	return err
}
