package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

const (
	// A controller that keeps writing an object's status can win the race a few times in a row.
	maxAttempts = 10
	retryDelay  = 200 * time.Millisecond
	// quotaTimeout is how long a busy cluster may take to count a new quota.
	quotaTimeout = 15 * time.Second
)

var errChangedSinceDiff = errors.New("it has changed since the diff was made")

func (w *Writer) write(ctx context.Context, entry *changeset.Entry) error {
	for _, autoscaler := range entry.PrunedAutoscalers {
		if err := w.StartRemoval(ctx, autoscaler); err != nil {
			return fmt.Errorf("deleting its autoscaler, %s: %w", autoscaler.Ref, err)
		}
	}
	var err error
	switch {
	case entry.Action == record.Replace:
		err = w.replace(ctx, entry)
	case entry.Live == nil:
		err = w.create(ctx, entry)
	default:
		err = w.update(ctx, entry)
	}
	if err != nil || entry.Patch == nil {
		return err
	}
	return w.recordAsApplied(ctx, entry)
}

// create does not force, so it fails rather than overwrite an object that has appeared since the diff.
func (w *Writer) create(ctx context.Context, entry *changeset.Entry) error {
	for deadline := time.Now().Add(quotaTimeout); ; {
		result, created, err := entry.SendNew(ctx, w.Cluster, kube.Write{Manager: w.manager()})
		switch {
		case err == nil:
			entry.Result, entry.Applied, entry.Created, entry.HalfReplaced = result, true, created, false
			return nil
		case apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict), apierrors.IsAlreadyExists(err):
			return w.findOwnWrite(ctx, entry, fmt.Errorf("somebody else has created it since the diff was made: %w", err))
		case !isTransient(err) || time.Now().After(deadline):
			entry.InDoubt = !kube.IsRefusal(err)
			return err
		}
		if err := kube.Sleep(ctx, retryDelay); err != nil {
			return err
		}
	}
}

// isTransient recognises a quota that is too new to have been counted, or that parallel writes contend for.
func isTransient(err error) bool {
	return apierrors.IsConflict(err) || kube.IsQuotaUncounted(err.Error())
}

// findOwnWrite tells somebody else's object from one that an earlier try of this request created.
func (w *Writer) findOwnWrite(ctx context.Context, entry *changeset.Entry, otherwise error) error {
	live, err := w.Cluster.Get(ctx, entry.Resource, entry.Ref.Namespace, entry.Ref.Name)
	entry.InDoubt = err != nil || live != nil && slices.ContainsFunc(live.GetManagedFields(), w.isOurs)
	return otherwise
}

// update writes on condition that the object is the version that kz last saw. If it is not, the write goes ahead
// only when it still does no more than the diff showed.
func (w *Writer) update(ctx context.Context, entry *changeset.Entry) error {
	seen := entry.Live
	for attempt := 1; ; attempt++ {
		result, err := w.sendOver(ctx, entry, seen, false)
		if err == nil {
			entry.Result, entry.Applied = result, true
		}
		if !apierrors.IsConflict(err) || attempt == maxAttempts {
			entry.InDoubt = err != nil && !kube.IsRefusal(err)
			return err
		}
		fresh, err := w.reread(ctx, entry)
		if err != nil {
			// The conflict may have come from this very write, sent again after its reply was lost.
			entry.InDoubt = !errors.Is(err, errChangedSinceDiff)
			return err
		}
		if err := w.checkStillAsShown(ctx, entry, seen, fresh); err != nil {
			return err
		}
		seen = fresh
	}
}

func (w *Writer) sendOver(ctx context.Context, entry *changeset.Entry, seen *unstructured.Unstructured, dryRun bool) (
	*unstructured.Unstructured, error,
) {
	entry.LeaveReplicas(seen, w.manager())
	return entry.SendOver(ctx, w.Cluster, seen, kube.Write{Manager: w.manager(), DryRun: dryRun})
}

// reread returns the object as it is now, provided that it is the same object.
func (w *Writer) reread(ctx context.Context, entry *changeset.Entry) (*unstructured.Unstructured, error) {
	fresh, err := w.Cluster.Get(ctx, entry.Resource, entry.Ref.Namespace, entry.Ref.Name)
	if err == nil && (fresh == nil || fresh.GetUID() != entry.Live.GetUID()) {
		return nil, fmt.Errorf("%w: somebody deleted it", errChangedSinceDiff)
	}
	return fresh, err
}

// checkStillAsShown checks an object that has moved on from the version that kz saw.
func (w *Writer) checkStillAsShown(ctx context.Context, entry *changeset.Entry, seen, fresh *unstructured.Unstructured) error {
	if len(manifest.Releases(fresh)) > len(manifest.Releases(seen)) && !slices.Equal(manifest.Releases(fresh), []string{w.Release}) &&
		!entry.Is(manifest.Namespace) {
		return fmt.Errorf("%w: another release has applied it", errChangedSinceDiff)
	}
	if manifest.SameContent(seen, fresh) {
		return nil
	}
	result, err := w.sendOver(ctx, entry, fresh, true)
	if err != nil {
		return err
	}
	if paths := unshown(entry, fresh, result); len(paths) > 0 {
		return fmt.Errorf("%w, and the write would overwrite %s", errChangedSinceDiff, manifest.Some(paths))
	}
	return nil
}

// unshown returns the fields that somebody has changed since the diff, and that the write would change again.
func unshown(entry *changeset.Entry, fresh, result *unstructured.Unstructured) []string {
	theirs := changeset.Changes(entry.Live, fresh)
	var paths []string
	for _, ours := range changeset.Changes(fresh, result) {
		if slices.ContainsFunc(theirs, func(change record.Change) bool {
			return changeset.Within(change.Path, ours.Path) || changeset.Within(ours.Path, change.Path)
		}) {
			paths = append(paths, ours.Path)
		}
	}
	return paths
}
