package release

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/journal"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/lock"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// closingTime is how long a run, even an interrupted one, may take to store its record and free its lock.
const closingTime = 20 * time.Second

// Closing returns a context for the last writes of a run. A signal does not cancel it.
func Closing(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), closingTime)
}

// CheckLock fails early, and without a write, if another run holds the lock. Any other error is for [Release.Lock].
func (r *Release) CheckLock(ctx context.Context) error {
	err := lock.For(r.cluster, r.Namespace, r.Name).Check(ctx)
	if errors.As(err, new(*lock.HeldError)) {
		return err
	}
	return nil
}

// WhileLocked returns the context for a run's writes. It ends with [lock.ErrLost] if the lock is lost.
func (r *Release) WhileLocked(ctx context.Context) context.Context {
	ctx, r.stopWrites = context.WithCancelCause(ctx)
	return ctx
}

// Lock takes the release's lock. Where that is forbidden, it warns and goes on without.
func (r *Release) Lock(ctx context.Context, holder string) (err error) {
	r.hold, err = lock.For(r.cluster, r.Namespace, r.Name).Acquire(ctx, holder, func() {
		r.lockLost.Store(true)
		r.stopWrites(lock.ErrLost)
	})
	switch {
	case err == nil:
		return nil
	case errors.As(err, new(*lock.HeldError)):
		return &journal.UsageError{Err: err}
	case apierrors.IsForbidden(err), apierrors.IsNotFound(err):
		r.journal.Warnf(record.StageApply, "continuing without the release's lock, so make sure that no other run is in progress: %v", err)
		return nil
	}
	return r.cluster.Unreachable(fmt.Errorf("taking the release's lock: %w", err))
}

// LostLock reports whether the run has lost the lock. It must then write nothing more.
func (r *Release) LostLock() bool { return r.lockLost.Load() }

func (r *Release) unlock(ctx context.Context) {
	if r.hold != nil {
		r.hold.Release(ctx)
	}
	if r.stopWrites != nil {
		r.stopWrites(nil)
	}
}
