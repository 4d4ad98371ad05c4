package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/lock"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/store"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// release is a run that is about one release.
type release struct {
	*run
	home store.Release
	// state is what the cluster last held of the release.
	state store.State
	// knownNamesakes is nil until they have been read.
	knownNamesakes map[string]store.State
	// lastRecord is the ID of the newest record from before this run.
	lastRecord string
	// stateless is true where the caller may not keep anything in the cluster.
	stateless bool
	// cramped is true where a quota has no room for the record.
	cramped bool

	hold *lock.Hold
	// abort stops the run's writes, and is how a lost lock does so.
	abort context.CancelCauseFunc
}

// checkLock fails early, and without a write, if another run holds the lock. Any other trouble is for takeLock.
func (r *release) checkLock(ctx context.Context) error {
	err := lock.For(r.cluster, r.home.Namespace, r.home.Name).Check(ctx)
	if errors.As(err, new(*lock.HeldError)) {
		return err
	}
	return nil
}

func (r *release) takeLock(ctx context.Context) error {
	host, _ := os.Hostname()
	holder := fmt.Sprintf("%s on %s (%s %s)", cmp.Or(r.user, "an unknown user"), host, r.record.Command, r.record.ID)
	var err error
	r.hold, err = lock.For(r.cluster, r.home.Namespace, r.home.Name).Acquire(ctx, holder, func() { r.abort(lock.ErrLost) })
	switch {
	case err == nil || errors.As(err, new(*lock.HeldError)):
		return err
	case apierrors.IsForbidden(err), apierrors.IsNotFound(err):
		r.warnf(record.StageApply, "going on without the release's lock, so make sure that no other run is under way: %v", err)
		return nil
	}
	return r.cluster.Unreachable(fmt.Errorf("taking the release's lock: %w", err))
}

// checkState makes sure that no other run came and went between the reading of the state and the taking of the lock.
func (r *release) checkState(ctx context.Context) error {
	if r.stateless {
		return nil
	}
	state, err := r.home.State(ctx)
	if err != nil {
		return r.cluster.Unreachable(err)
	}
	if state.Version != r.state.Version {
		return store.ErrStateChanged
	}
	return nil
}

// saveState replaces the release's state. Where that is forbidden, it warns and goes on without.
func (r *release) saveState(ctx context.Context, state store.State) error {
	var err error
	if !r.stateless {
		state.Version = r.state.Version
		var saved store.State
		if saved, err = r.home.SaveState(ctx, state); err == nil {
			r.state = saved
			return nil
		}
		if !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
			return &usageError{fmt.Errorf("cannot save the list of what the release owns: %w", err)}
		}
	}
	r.state, r.stateless = state, true
	r.warnf(record.StageApply, "kz may not keep ConfigMaps in namespace %s, so this run will not be in history, "+
		"cannot be rolled back to, and what it creates cannot be pruned", r.home.Namespace)
	return nil
}

// storeRecord keeps the record in the cluster as it stands. A failure only warns.
func (r *release) storeRecord(ctx context.Context) {
	if r.stateless || r.cramped {
		return
	}
	err := r.home.SaveRecord(ctx, r.redacted(), r.signer)
	if r.stored = err == nil; err != nil && ctx.Err() == nil {
		r.warnf(record.StageApply, "the record could not be kept in the cluster: %v", err)
	}
}

func (r *release) unlock(ctx context.Context) {
	if r.hold != nil {
		r.hold.Release(ctx)
	}
}
