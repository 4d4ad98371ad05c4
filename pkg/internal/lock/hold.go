package lock

import (
	"context"
	"errors"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
)

// Hold is a lock that this run has.
type Hold struct {
	leases typedv1.LeaseInterface
	lease  *coordinationv1.Lease
	expiry *time.Timer
	stop   context.CancelFunc
	done   chan struct{}
}

func startHold(ctx context.Context, leases typedv1.LeaseInterface, lease *coordinationv1.Lease, asked time.Time, onLost func()) *Hold {
	// An interrupted run keeps its lock while it closes its record.
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	h := &Hold{leases: leases, lease: lease, stop: stop, done: make(chan struct{})}
	h.expiry = time.AfterFunc(trustedFor-time.Since(asked), func() {
		stop()
		onLost()
	})
	go h.keepRenewing(ctx)
	return h
}

func (h *Hold) keepRenewing(ctx context.Context) {
	defer close(h.done)
	for kube.Sleep(ctx, renewEvery) == nil {
		asked := time.Now()
		attempt, cancel := context.WithTimeout(kube.Urgent(ctx), 2*renewEvery)
		err := h.update(attempt, func(lease *coordinationv1.Lease) { lease.Spec.RenewTime = new(metav1.NowMicro()) })
		cancel()
		switch {
		case err == nil:
			h.expiry.Reset(trustedFor - time.Since(asked))
		case errors.Is(err, ErrLost):
			h.expiry.Reset(0)
			return
		}
	}
}

func (h *Hold) update(ctx context.Context, change func(*coordinationv1.Lease)) error {
	return h.whileOurs(ctx, func() error {
		next := h.lease.DeepCopy()
		change(next)
		updated, err := h.leases.Update(ctx, next, metav1.UpdateOptions{})
		if err == nil {
			h.lease = updated
		}
		return err
	})
}

// whileOurs makes a write that is conditional on the Lease's version. A conflict may be with a renewal of our own
// whose reply never came, so it looks once more before it returns [ErrLost].
func (h *Hold) whileOurs(ctx context.Context, write func() error) error {
	err := write()
	if apierrors.IsConflict(err) {
		var fresh *coordinationv1.Lease
		if fresh, err = h.leases.Get(ctx, h.lease.Name, metav1.GetOptions{}); err == nil {
			if holderOf(fresh) != holderOf(h.lease) {
				return ErrLost
			}
			h.lease = fresh
			err = write()
		}
	}
	if apierrors.IsNotFound(err) {
		return ErrLost
	}
	return err
}

// Release frees the lock, if it is still this run's. If that fails, the lock expires by itself.
func (h *Hold) Release(ctx context.Context) {
	h.stop()
	<-h.done
	h.expiry.Stop()
	err := h.whileOurs(ctx, func() error {
		only := &metav1.Preconditions{UID: &h.lease.UID, ResourceVersion: &h.lease.ResourceVersion}
		return h.leases.Delete(ctx, h.lease.Name, metav1.DeleteOptions{Preconditions: only})
	})
	if apierrors.IsForbidden(err) {
		_ = h.update(ctx, func(lease *coordinationv1.Lease) { lease.Spec.HolderIdentity = nil })
	}
}
