package change

import (
	"context"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/cleanup"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/health"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/journal"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/release"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// listGenerated starts the first read of clean-up, so that it does not take a round trip of its own.
func listGenerated(ctx context.Context, r *run, s *shipment) cleanup.Listing {
	if s.options.NoGC {
		return nil
	}
	var generated []manifest.Ref
	for _, owned := range s.change.release.Owned() {
		if owned.Generated {
			generated = append(generated, owned.Ref)
		}
	}
	for _, entry := range s.change.rendered {
		if entry.Generated {
			generated = append(generated, entry.Ref)
		}
	}
	return cleanup.ListAhead(ctx, r.cluster, r.catalog, generated)
}

// pruneAndCollect is the cleanup stage. It deletes what has left the overlay, and then the release's orphaned
// generated ConfigMaps.
func pruneAndCollect(ctx context.Context, r *run, s *shipment, checker *health.Checker, listed cleanup.Listing) error {
	removals := s.change.plan.Removals
	switch {
	case isEmptyUnconfirmed(r.env, s.change):
		r.journal.Skip(record.StageCleanup, "the overlay renders nothing")
		return nil
	case s.options.NoGC && len(removals) == 0:
		r.journal.Skip(record.StageCleanup, "--no-gc")
		return nil
	}
	return r.journal.Stage(ctx, record.StageCleanup, func() (string, error) {
		var done []string
		if len(removals) > 0 {
			if err := awaitHooksAmong(ctx, s.change, checker, removals); err != nil {
				return "", err
			}
			if err := s.change.planner.RecheckRemovals(ctx, s.change.plan); err != nil {
				return "", err
			}
			writer := newWriter(r, s.change.release, s.options.Checks.Timeout)
			if err := r.journal.Write(removals, func() error { return writer.Remove(ctx, removals) }); err != nil {
				return "", err
			}
			done = append(done, manifest.Count(len(removals), "object")+" pruned")
		}
		if !s.options.NoGC {
			summary, err := collectGarbage(ctx, r, s, listed)
			if err != nil {
				return "", err
			}
			done = append(done, summary)
		}
		return strings.Join(done, ", "), nil
	})
}

func collectGarbage(ctx context.Context, r *run, s *shipment, listed cleanup.Listing) (summary string, err error) {
	rel := s.change.release
	own := cleanup.Release{Owned: s.revision.Inventory(), CustomKinds: rel.CustomKinds()}
	decisions, err := cleanup.Plan(ctx, r.cluster, r.catalog, cleanup.Options{
		Release: rel.Name, Releases: map[string]cleanup.Release{rel.Name: own}, Listed: listed,
		// Another release may generate the same ConfigMap. That is worth a request only when one is about to go.
		Reload: func(ctx context.Context) (map[string]cleanup.Release, error) {
			releases, err := release.Inventories(ctx, r.cluster, rel.Namespace)
			if err == nil {
				releases[rel.Name] = own
			}
			return releases, err
		},
	})
	if err != nil {
		return "", err
	}
	r.journal.Note(decisions.Notes...)
	entries := decisions.Entries()
	if recordCleanup(r.journal, entries); decisions.Deletions() > 0 {
		// What is about to go is on disk and in the cluster first, so that it can always be restored.
		if err := r.journal.Save(); err != nil {
			return "", err
		}
		if err := s.revision.SaveIntent(ctx); err != nil {
			return "", err
		}
		entries, err = decisions.Execute(ctx)
		if recordCleanup(r.journal, entries); err != nil {
			return "", err
		}
	}
	if s.revision.CleanedUp(entries); len(entries) == 0 {
		return "no old ConfigMaps", nil
	}
	return "old ConfigMaps: " + cleanup.Tally(entries), nil
}

func recordCleanup(j *journal.Journal, entries []record.Cleanup) {
	j.Set(func(rec *record.Record) { rec.Cleanup = entries })
}
