package change

import (
	"context"
	"errors"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/lock"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/store"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// revision is how far a shipment has come in leaving its mark in the cluster.
type revision struct {
	// begun is true once the run has a revision number of its own. A run that changes nothing gets none.
	begun bool
	// ownedBefore is the inventory that the run found, once it has saved another.
	ownedBefore []manifest.Owned
	savedAhead  bool
	// collected is true once clean-up has accounted for every old generated ConfigMap.
	collected bool

	manifestStarted bool
	manifestSaving  sync.WaitGroup
	manifestErr     error
}

func (s *shipment) inventory(ahead bool) []manifest.Owned {
	before := s.state.Owned
	if s.revision.savedAhead {
		before = s.revision.ownedBefore
	}
	owned := inventory(before, s.plan, ahead)
	if s.revision.collected {
		owned = afterCleanup(owned, s.record.Cleanup)
	}
	return owned
}

// saveInventoryAhead lists what the run is about to write, before it does.
func (s *shipment) saveInventoryAhead(ctx context.Context, state store.State) error {
	before := s.state.Owned
	state.Owned = s.inventory(true)
	err := s.saveState(ctx, state)
	if err == nil && !s.revision.savedAhead {
		s.revision.ownedBefore, s.revision.savedAhead = before, true
	}
	return err
}

// beginRevision gives the run the next revision number, and leaves its record in the cluster before it writes.
func (s *shipment) beginRevision(ctx context.Context) error {
	if err := s.saveInventoryAhead(ctx, s.nextState(record.Running)); err != nil {
		return err
	}
	s.revision.begun, s.record.Release.Revision = true, s.state.Revision
	s.recordWrites(changeset.Filter(s.entries(), (*changeset.Entry).Pending))
	s.storeRecord(ctx)
	s.recordWrites(nil)
	return nil
}

func (s *shipment) nextState(outcome record.Outcome) store.State {
	state := s.state
	if !s.revision.begun {
		state.Revision++
	}
	state.RecordID, state.Outcome, state.RenderDigest = s.record.ID, outcome, s.record.Render.Digest
	return state
}

// recordIntent is for a write that comes after the apply: a restart, or a deletion by clean-up.
func (s *shipment) recordIntent(ctx context.Context) error {
	if s.revision.begun {
		s.storeRecord(ctx)
		return nil
	}
	err := s.beginRevision(ctx)
	s.storeManifest(ctx)
	return err
}

// storeManifest keeps what was applied, for a later rollback. It does so in the background, during the rollout.
func (s *shipment) storeManifest(ctx context.Context) {
	if !s.revision.begun || s.revision.manifestStarted || s.stateless {
		return
	}
	stored := store.Revision{Settings: s.overlay.Settings.Raw, Source: s.record.Source}
	for i, object := range s.overlay.Objects {
		// The namespace is the one that the object went to. The rest is as rendered: an autoscaler's count is not.
		placed := &unstructured.Unstructured{Object: manifest.Content(object.Unstructured)}
		placed.SetNamespace(s.plan.Entries[i].Ref.Namespace)
		stored.Objects = append(stored.Objects, manifest.Object{Unstructured: placed, Source: object.Source, Generated: object.Generated})
	}
	number := s.state.Revision
	s.revision.manifestStarted = true
	s.revision.manifestSaving.Go(func() { s.revision.manifestErr = s.home.SaveRevision(ctx, number, stored) })
}

// close leaves the concluded run's record and state in the cluster, and frees the lock.
func (s *shipment) close(locked context.Context) {
	ctx, cancel := closing(locked)
	defer cancel()
	defer s.unlock(ctx)
	defer s.revision.manifestSaving.Wait()

	applied := s.stageNamed(record.StageApply).Status == record.StatusPassed
	if errors.Is(context.Cause(locked), lock.ErrLost) || s.stateless || !applied && !s.revision.savedAhead {
		return
	}
	// A run that wrote nothing is still news if it is the first to find this manifest good.
	isNews := s.record.Outcome == record.Succeeded &&
		(s.state.Outcome != record.Succeeded || s.state.RenderDigest != s.record.Render.Digest || s.record.Command == "rollback")
	if isNews && !s.revision.begun {
		if err := s.recordIntent(ctx); err != nil {
			s.warnf(record.StageApply, "%v", err)
			return
		}
	}
	if s.revision.begun {
		s.closeRevision(ctx)
	} else if owned := s.inventory(false); !slices.Equal(owned, s.state.Owned) {
		state := s.state
		state.Owned = owned
		// The list that stays holds all that this one does. The next run only has more to ask the server.
		_, _ = s.home.SaveState(ctx, state)
	}
}

func (s *shipment) closeRevision(ctx context.Context) {
	state := s.nextState(s.record.Outcome)
	state.Owned = s.inventory(false)
	switch s.revision.manifestSaving.Wait(); {
	case s.record.Outcome != record.Succeeded:
	case s.revision.manifestErr != nil:
		s.warnf(record.StageApply, "revision %d cannot be rolled back to, as its manifest could not be kept: %v",
			state.Revision, s.revision.manifestErr)
	default:
		state.LastGood = state.Revision
	}

	var (
		saving   sync.WaitGroup
		stateErr error
	)
	saving.Go(func() {
		if _, stateErr = s.home.SaveState(ctx, state); stateErr == nil {
			s.state = state
			stateErr = s.home.Trim(ctx, s.overlay.Settings.HistoryLimit, state)
		}
	})
	s.storeRecord(ctx)
	if saving.Wait(); stateErr != nil {
		s.warnf(record.StageApply, "the release's history could not be brought up to date; the next ship does that: %v", stateErr)
	}
}
