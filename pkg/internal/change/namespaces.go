package change

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/overlay"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/plan"
)

// resolveForWrite is resolve. With --create-namespace it adds, after the overlay's objects, a Namespace for each that
// they need and that does not exist. Those are planned, written and undone like any other, but never owned.
func resolveForWrite(ctx context.Context, r *run, o *overlay.Overlay, defaultNamespace string, guards plan.Options) (*plan.Resolved, error) {
	resolved, err := resolve(r, o, defaultNamespace)
	if err != nil || !guards.CreateNamespace {
		return resolved, err
	}
	needed := resolved.Namespaces()
	if len(needed) == 0 {
		needed = []string{defaultNamespace} // The release's state needs one.
	}
	needed = slices.DeleteFunc(needed, func(name string) bool {
		return slices.ContainsFunc(resolved.Entries, func(entry *changeset.Entry) bool { return entry.Ref == manifest.NewRef(manifest.Namespace, "", name) })
	})
	errs := kube.EachError(needed, func(_ int, name string) error {
		_, err := r.cluster.Typed.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
		return err
	})
	objects := slices.Clone(o.Objects)
	for i, name := range needed {
		// One that the user may not read is left to the dry-run, which says so if it is missing.
		if apierrors.IsNotFound(errs[i]) {
			objects = append(objects, newNamespace(name))
		} else if errs[i] != nil && !kube.IsRefusal(errs[i]) {
			return nil, r.cluster.Unreachable(errs[i])
		}
	}
	resolved = plan.Resolve(objects, r.catalog, defaultNamespace)
	for _, entry := range resolved.Entries[len(o.Objects):] {
		entry.Unowned = true
	}
	return resolved, nil
}

func newNamespace(name string) manifest.Object {
	namespace := &unstructured.Unstructured{}
	namespace.SetGroupVersionKind(manifest.Namespace.WithVersion("v1"))
	namespace.SetName(name)
	return manifest.Object{Unstructured: namespace, Source: manifest.Position{File: "--create-namespace"}}
}
