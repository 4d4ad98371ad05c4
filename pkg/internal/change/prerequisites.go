package change

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/lock"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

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
	var err error
	if !errors.Is(context.Cause(ctx), lock.ErrLost) {
		ctx, cancel := closing(ctx)
		defer cancel()
		if err = s.writer(0).Undo(ctx, s.plan.Entries); err != nil {
			err = fmt.Errorf("undoing the dry-run's writes: %w", err)
		}
		s.recordWrites(nil)
	}
	if left := slices.ContainsFunc(s.plan.Entries, func(entry *changeset.Entry) bool { return entry.Applied || entry.InDoubt }); left {
		s.warnf(record.StageDryRun, "some of what was written for the dry-run is still there; the record lists it")
		return &StageError{Stage: record.StageApply, Err: errors.Join(cause, err)}
	}
	return cause
}
