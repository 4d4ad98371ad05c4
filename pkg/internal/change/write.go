package change

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/apply"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/cleanup"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/lock"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

func (r *release) writer(timeout time.Duration) *apply.Writer {
	return &apply.Writer{Cluster: r.cluster, Release: r.home.Name, Timeout: timeout, Progress: r.Observer.Counted}
}

// tracked makes some writes and keeps the record true around them: while they are under way, each is in doubt.
func (p *preview) tracked(ctx context.Context, entries []*changeset.Entry, write func(context.Context, []*changeset.Entry) error) error {
	p.recordWrites(changeset.Filter(entries, (*changeset.Entry).Pending))
	err := p.save()
	if err == nil {
		err = write(ctx, entries)
	}
	p.recordWrites(nil)
	return err
}

func (p *preview) recordWrites(underWay []*changeset.Entry) {
	inDoubt := make(map[*changeset.Entry]bool, len(underWay))
	for _, entry := range underWay {
		inDoubt[entry] = true
	}
	for i, entry := range p.entries() {
		object := &p.record.Objects[i]
		object.Applied, object.InDoubt = entry.Applied, !entry.Applied && (entry.InDoubt || inDoubt[entry])
		if entry.Applied && entry.Result != nil {
			object.UID = string(entry.Result.GetUID())
		}
	}
}

// claim takes the lock, and finishes the dry-run where that needs some objects to be written first.
func (s *shipment) claim(ctx context.Context) error {
	if len(s.plan.Deferred()) == 0 && s.newHome() == nil {
		return s.takeLock(ctx)
	}
	// A lock needs a namespace to live in.
	if s.newHome() == nil {
		if err := s.takeLock(ctx); err != nil {
			return err
		}
	}
	return s.stage(ctx, record.StageDryRun, func() (string, error) {
		err := s.tryPrerequisites(ctx)
		if err == nil {
			return s.acceptance(), nil
		}
		if errors.As(err, new(*lock.HeldError)) {
			return "", &usageError{err} // The other run is using what this one created.
		}
		return "", s.withdraw(ctx, err)
	})
}

// newHome returns the entry that will create the release's own namespace, if there is one.
func (s *shipment) newHome() []*changeset.Entry {
	return changeset.Filter(s.plan.Entries, func(entry *changeset.Entry) bool {
		return entry.Is(manifest.Namespace) && entry.Ref.Name == s.home.Namespace && entry.Live == nil && entry.Pending()
	})
}

func (s *shipment) tryPrerequisites(ctx context.Context) error {
	write := s.writer(s.options.Checks.Timeout).Apply
	if home := s.newHome(); home != nil {
		if err := s.tracked(ctx, home, write); err != nil {
			return err
		}
		if err := s.takeLock(ctx); err != nil {
			return err
		}
	}
	if err := s.saveInventoryAhead(ctx, s.state); err != nil {
		return err
	}
	// Each round writes or judges at least one entry.
	for len(s.plan.Deferred()) > 0 {
		if err := s.tracked(ctx, s.plan.Prerequisites(), write); err != nil {
			return err
		}
		if err := s.planner.Resume(ctx, s.plan); err != nil {
			return err
		}
		s.note(s.plan.Notes...)
		s.describe() // The server's answers take the place of kz's estimates.
		s.recordWrites(nil)
		if err := s.plan.Err(); err != nil {
			return err
		}
	}
	return nil
}

// withdraw takes back the prerequisites of a change that is not going ahead.
func (s *shipment) withdraw(ctx context.Context, cause error) error {
	if errors.Is(context.Cause(ctx), lock.ErrLost) {
		return cause
	}
	ctx, cancel := closing(ctx)
	defer cancel()
	err := s.writer(0).Undo(ctx, s.plan.Entries)
	s.recordWrites(nil)
	if left := slices.ContainsFunc(s.plan.Entries, func(entry *changeset.Entry) bool { return entry.Applied || entry.InDoubt }); left {
		return &StageError{Stage: record.StageApply, Err: errors.Join(cause,
			errors.New("some of what was written for the dry-run is still there; the record lists it"), err)}
	}
	return cause
}

func (s *shipment) apply(ctx context.Context) error {
	pending := changeset.Filter(s.plan.Entries, (*changeset.Entry).Pending)
	var err error
	if slices.ContainsFunc(s.entries(), func(entry *changeset.Entry) bool { return entry.Write }) {
		err = s.beginRevision(ctx)
	} else {
		err = s.checkState(ctx)
	}
	if err != nil {
		return err
	}
	return s.stage(ctx, record.StageApply, func() (string, error) {
		if err := s.tracked(ctx, pending, s.writer(s.options.Checks.Timeout).Apply); err != nil {
			return "", err
		}
		s.storeManifest(ctx)
		if written := changeset.Filter(s.plan.Entries, func(entry *changeset.Entry) bool { return entry.Applied }); len(written) > 0 {
			return manifest.Count(len(written), "object") + " written", nil
		}
		return "nothing to write", nil
	})
}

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
