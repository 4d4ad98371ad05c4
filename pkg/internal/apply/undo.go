package apply

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// Undo takes back the writes that were made so that the server could judge the rest of a change.
// It deletes only what this run is known to have created.
func (w *Writer) Undo(ctx context.Context, entries []*changeset.Entry) error {
	written := removalSteps(changeset.Filter(entries, func(entry *changeset.Entry) bool {
		return entry.Applied && (entry.Created || entry.Live != nil)
	}))
	return w.inSteps(ctx, written, func(ctx context.Context, entry *changeset.Entry) error {
		var err error
		if entry.Created {
			err = w.Cluster.Delete(ctx, entry.Resource, entry.Result, metav1.DeleteOptions{})
		} else {
			err = w.revert(ctx, entry)
		}
		entry.Applied = err != nil
		return err
	})
}

// revert puts back an updated object's content and owners, unless somebody has changed it again.
func (w *Writer) revert(ctx context.Context, entry *changeset.Entry) error {
	objects := w.Cluster.Dynamic.Resource(entry.Resource.GroupVersionResource).Namespace(entry.Ref.Namespace)
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		fresh, err := w.reread(ctx, entry)
		if err != nil {
			return err
		}
		if manifest.Digest(fresh) != manifest.Digest(entry.Result) {
			return errChangedSinceDiff
		}
		former := entry.Live.DeepCopy()
		former.SetResourceVersion(fresh.GetResourceVersion())
		if fresh, err = objects.Update(ctx, former, metav1.UpdateOptions{FieldManager: w.manager()}); err != nil {
			return err
		}
		_, err = w.setManagedFields(ctx, entry, fresh, entry.Live.GetManagedFields())
		if apierrors.IsConflict(err) {
			entry.Result = fresh
		}
		return err
	})
}
