// Package lock lets one run at a time write to a release, by means of a Lease.
//
// client-go's leader election would have to watch a Lease for its whole duration to tell a live holder from a dead
// one. This package compares two readings of the server's own clock instead, and so answers at once.
package lock

import (
	"context"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
)

const (
	// duration is how long the lock of a killed run stays in the way.
	duration = 20 * time.Second
	// trustedFor is how long a holder goes on without a renewal. It gives up well before another may take over.
	trustedFor = 15 * time.Second
	renewEvery = 2 * time.Second

	namePrefix = "kz-"
)

// ErrLost is the cause with which a holder's context ends when it can no longer be sure of the lock.
var ErrLost = errors.New("lost the release's lock, so stopped writing; check whether another run is in progress, then run the command again")

// HeldError reports that another run holds the lock.
type HeldError struct {
	Release, Holder string
	Since           time.Time
}

func (e *HeldError) Error() string {
	return fmt.Sprintf("release %q is locked by %s since %s; wait for that run to end (the lock of a killed run expires within %s)",
		e.Release, e.Holder, e.Since.UTC().Format(time.RFC3339), duration)
}

// Lock is the lock of one release.
type Lock struct {
	cluster *kube.Cluster
	leases  typedv1.LeaseInterface
	release string
}

// For returns a release's lock. It sends no request.
func For(cluster *kube.Cluster, namespace, release string) Lock {
	return Lock{cluster: cluster, leases: cluster.Typed.CoordinationV1().Leases(namespace), release: release}
}

// Check returns a [HeldError] if a live run holds the lock. It writes nothing.
func (l Lock) Check(ctx context.Context) error {
	lease, err := l.leases.Get(ctx, namePrefix+l.release, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	return l.heldError(ctx, lease)
}

// Acquire takes the lock for a holder, whose name must be unique to the run. Its error is a [HeldError] if another
// run has it. While the lock is held, onLost is called if it is lost.
func (l Lock) Acquire(ctx context.Context, holder string, onLost func()) (*Hold, error) {
	asked, now := time.Now(), metav1.NowMicro()
	claim := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: namePrefix + l.release},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &holder, LeaseDurationSeconds: new(int32(duration.Seconds())), AcquireTime: &now, RenewTime: &now,
		},
	}
	var (
		lease *coordinationv1.Lease
		err   error
	)
	for range 3 {
		if lease, err = l.take(ctx, claim); !apierrors.IsConflict(err) && !errors.Is(err, errFreed) {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	return startHold(ctx, l.leases, lease, asked, onLost), nil
}

var errFreed = errors.New("other runs keep taking the lock")

func (l Lock) take(ctx context.Context, claim *coordinationv1.Lease) (*coordinationv1.Lease, error) {
	lease, err := l.leases.Create(ctx, claim, metav1.CreateOptions{})
	if !apierrors.IsAlreadyExists(err) {
		return lease, err
	}
	switch lease, err = l.leases.Get(ctx, claim.Name, metav1.GetOptions{}); {
	case apierrors.IsNotFound(err):
		return nil, errFreed
	case err != nil:
		return nil, err
	case holderOf(lease) == holderOf(claim): // The reply to an earlier try was lost.
		return lease, nil
	}
	if err := l.heldError(ctx, lease); err != nil {
		return nil, err
	}
	lease.Spec = claim.Spec
	return l.leases.Update(ctx, lease, metav1.UpdateOptions{})
}

func (l Lock) heldError(ctx context.Context, lease *coordinationv1.Lease) error {
	if !isHeld(lease, l.cluster.ServerTime(ctx)) {
		return nil
	}
	return &HeldError{Release: l.release, Holder: holderOf(lease), Since: ptr.Deref(lease.Spec.AcquireTime, metav1.MicroTime(lease.CreationTimestamp)).Time}
}

// isHeld goes by when the server saw the last write. The Lease's own renewTime is from the holder's clock.
func isHeld(lease *coordinationv1.Lease, serverTime time.Time) bool {
	renewed := lease.CreationTimestamp.Time
	for _, write := range lease.ManagedFields {
		if write.Time != nil && write.Time.After(renewed) {
			renewed = write.Time.Time
		}
	}
	lasts := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
	return holderOf(lease) != "" && !serverTime.After(renewed.Add(lasts))
}

func holderOf(lease *coordinationv1.Lease) string { return ptr.Deref(lease.Spec.HolderIdentity, "") }
