package apply

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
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
)

var errChangedSinceDiff = errors.New("it has changed since the diff was made")

func (w *Writer) write(ctx context.Context, entry *changeset.Entry) error {
	switch {
	case entry.Action == record.Replace:
		return w.replace(ctx, entry)
	case entry.Live == nil:
		return w.create(ctx, entry)
	default:
		return w.update(ctx, entry)
	}
}

// create does not force, so it fails rather than overwrite an object that has appeared since the diff.
func (w *Writer) create(ctx context.Context, entry *changeset.Entry) error {
	for attempt := 1; ; attempt++ {
		result, created, err := w.Cluster.Apply(ctx, entry.Resource, entry.Desired, kube.Write{Manager: w.manager()})
		switch {
		case err == nil:
			entry.Result, entry.Applied, entry.Created = result, true, created
			return nil
		case apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict):
			return w.findOwnWrite(ctx, entry, fmt.Errorf("somebody else has created it since the diff was made: %w", err))
		case attempt == maxAttempts || !isPassing(err):
			entry.InDoubt = !kube.IsRefusal(err)
			return err
		}
		if err := kube.Sleep(ctx, retryDelay); err != nil {
			return err
		}
	}
}

// isPassing recognises a quota that is too new to have been counted, or that parallel writes contend for.
func isPassing(err error) bool {
	return apierrors.IsConflict(err) || strings.Contains(err.Error(), "status unknown for quota")
}

// findOwnWrite tells a stranger's object from one that an earlier try of this request created.
func (w *Writer) findOwnWrite(ctx context.Context, entry *changeset.Entry, otherwise error) error {
	live, err := w.Cluster.Get(ctx, entry.Resource, entry.Ref.Namespace, entry.Ref.Name)
	entry.InDoubt = err != nil || live != nil && slices.Contains(manifest.Releases(live), w.Release)
	return otherwise
}

// update writes on condition that the object is the version that kz last saw. If it is not, the write goes ahead
// only when it still does no more than the diff showed.
func (w *Writer) update(ctx context.Context, entry *changeset.Entry) error {
	seen, handover := entry.Live, entry.Handover
	for attempt := 1; ; attempt++ {
		var err error
		if handover != nil {
			var moved *unstructured.Unstructured
			if moved, err = w.setManagedFields(ctx, entry, seen, handover); err == nil {
				seen, handover, entry.Handover = moved, nil, nil
			}
		}
		if err == nil {
			err = w.applyOver(ctx, entry, seen)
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
		if handover, err = w.stillAsShown(ctx, entry, seen, fresh, handover); err != nil {
			return err
		}
		seen = fresh
	}
}

func (w *Writer) applyOver(ctx context.Context, entry *changeset.Entry, seen *unstructured.Unstructured) error {
	entry.LeaveReplicas(seen, w.manager())
	guarded := entry.Desired.DeepCopy()
	guarded.SetUID(seen.GetUID()) // Without it, an apply would bring back an object that somebody deleted.
	guarded.SetResourceVersion(seen.GetResourceVersion())
	result, _, err := w.Cluster.Apply(ctx, entry.Resource, guarded, kube.Write{Manager: w.manager(), Force: true})
	if err == nil {
		entry.Result, entry.Applied = result, true
	}
	return err
}

func (w *Writer) setManagedFields(ctx context.Context, entry *changeset.Entry, seen *unstructured.Unstructured,
	managed []metav1.ManagedFieldsEntry,
) (*unstructured.Unstructured, error) {
	patch := map[string]any{"metadata": map[string]any{"resourceVersion": seen.GetResourceVersion(), "managedFields": managed}}
	return w.Cluster.Merge(ctx, entry.Resource, entry.Ref, patch, kube.Write{Manager: w.manager()})
}

// reread returns the object as it is now, provided that it is the same object.
func (w *Writer) reread(ctx context.Context, entry *changeset.Entry) (*unstructured.Unstructured, error) {
	fresh, err := w.Cluster.Get(ctx, entry.Resource, entry.Ref.Namespace, entry.Ref.Name)
	if err == nil && (fresh == nil || fresh.GetUID() != entry.Live.GetUID()) {
		return nil, fmt.Errorf("%w: somebody deleted it", errChangedSinceDiff)
	}
	return fresh, err
}

// stillAsShown checks an object that has moved on from the version that kz saw. It returns the handover that is
// still to be written.
func (w *Writer) stillAsShown(ctx context.Context, entry *changeset.Entry, seen, fresh *unstructured.Unstructured,
	handover []metav1.ManagedFieldsEntry,
) ([]metav1.ManagedFieldsEntry, error) {
	if len(manifest.Releases(fresh)) > len(manifest.Releases(seen)) && !slices.Equal(manifest.Releases(fresh), []string{w.Release}) &&
		!entry.Is(manifest.Namespace) {
		return nil, fmt.Errorf("%w: another release has applied it", errChangedSinceDiff)
	}
	if reflect.DeepEqual(manifest.Content(seen), manifest.Content(fresh)) {
		return handover, nil
	}
	if handover != nil {
		return nil, errChangedSinceDiff
	}
	entry.LeaveReplicas(fresh, w.manager())
	result, _, err := w.Cluster.Apply(ctx, entry.Resource, entry.Desired, kube.Write{Manager: w.manager(), Force: true, DryRun: true})
	if err != nil {
		return nil, err
	}
	if paths := unshown(entry, fresh, result); len(paths) > 0 {
		return nil, fmt.Errorf("%w, and the write would overwrite %s", errChangedSinceDiff, manifest.Some(paths))
	}
	return nil, nil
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
