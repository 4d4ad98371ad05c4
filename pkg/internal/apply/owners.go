package apply

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// Disown takes the release's name off objects that stay, so that it no longer counts among their owners.
func (w *Writer) Disown(ctx context.Context, entries []*changeset.Entry) {
	kube.Each(entries, func(_ int, entry *changeset.Entry) {
		if !slices.Contains(manifest.Releases(entry.Live), w.Release) {
			return
		}
		others := slices.DeleteFunc(entry.Live.GetManagedFields(), w.isOurs)
		if len(others) == 0 {
			others = []metav1.ManagedFieldsEntry{{}} // The server takes an empty list for "no change".
		}
		// If this fails, the next owner needs --adopt. Nothing is lost.
		_, _ = w.setManagedFields(ctx, entry, entry.Live, others)
	})
}

// recordAsApplied turns what the release has just created or patched into fields that it has applied.
func (w *Writer) recordAsApplied(ctx context.Context, entry *changeset.Entry) error {
	isUpdate := func(owner metav1.ManagedFieldsEntry) bool {
		return w.isOurs(owner) && !changeset.IsApplyBy(owner, w.manager())
	}
	seen := entry.Result
	for attempt := 1; slices.ContainsFunc(manifest.Managers(seen), isUpdate); attempt++ {
		_, err := w.setManagedFields(ctx, entry, seen, entry.ManagedFieldsFor(seen, w.manager()))
		if !apierrors.IsConflict(err) || attempt == maxAttempts {
			return err
		}
		if seen, err = w.Cluster.Get(ctx, entry.Resource, entry.Ref.Namespace, entry.Ref.Name); seen == nil {
			return err
		}
	}
	return nil
}

func (w *Writer) isOurs(owner metav1.ManagedFieldsEntry) bool { return owner.Manager == w.manager() }

func (w *Writer) setManagedFields(ctx context.Context, entry *changeset.Entry, seen *unstructured.Unstructured,
	managed []metav1.ManagedFieldsEntry,
) (*unstructured.Unstructured, error) {
	patch := map[string]any{"metadata": map[string]any{"resourceVersion": seen.GetResourceVersion(), "managedFields": managed}}
	return w.Cluster.Merge(ctx, entry.Resource, entry.Ref, patch, kube.Write{Manager: w.manager()})
}
