package change

import (
	"context"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/cleanup"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// cleanUp prunes what has left the overlay, and then deletes the release's orphaned generated ConfigMaps.
func (s *shipment) cleanUp(ctx context.Context) error {
	if s.isEmptyUnconfirmed() {
		s.skip(record.StageCleanup, "the overlay renders nothing")
		return nil
	}
	if s.options.NoGC && len(s.plan.Removals) == 0 {
		s.skip(record.StageCleanup, "--no-gc")
		return nil
	}
	return s.stage(ctx, record.StageCleanup, func() (string, error) {
		var done []string
		if len(s.plan.Removals) > 0 {
			if err := s.tracked(ctx, s.plan.Removals, s.writer(s.options.Checks.Timeout).Remove); err != nil {
				return "", err
			}
			done = append(done, manifest.Count(len(s.plan.Removals), "object")+" pruned")
		}
		if !s.options.NoGC {
			if err := s.collectGarbage(ctx); err != nil {
				return "", err
			}
			done = append(done, tallyCleanup(s.record.Cleanup))
		}
		return strings.Join(done, ", "), nil
	})
}

func (s *shipment) collectGarbage(ctx context.Context) error {
	decisions, err := cleanup.Plan(ctx, s.cluster, s.catalog, cleanup.Options{
		Release: s.home.Name, Releases: map[string][]manifest.Owned{s.home.Name: s.inventory(false)},
	})
	if err != nil {
		return err
	}
	s.note(decisions.Notes...)
	if s.record.Cleanup = decisions.Entries(); decisions.Doomed() > 0 {
		// What is about to go is on disk and in the cluster first, so that it can always be restored.
		if err := s.save(); err != nil {
			return err
		}
		if err := s.recordIntent(ctx); err != nil {
			return err
		}
		s.record.Cleanup, err = decisions.Execute(ctx)
	}
	s.revision.collected = err == nil
	return err
}

func tallyCleanup(entries []record.Cleanup) string {
	if len(entries) == 0 {
		return "no old ConfigMaps"
	}
	return "old ConfigMaps: " + cleanup.Tally(entries)
}
