package changeset

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
)

// The dry-run and the write send the same request, so that the diff is what the write does.

// SendNew creates the entry's object, and reports whether it was not there before.
func (e *Entry) SendNew(ctx context.Context, cluster *kube.Cluster, how kube.Write) (
	result *unstructured.Unstructured, created bool, err error,
) {
	if e.Patch == nil {
		return cluster.Apply(ctx, e.Resource, e.WithoutNulls(), how)
	}
	result, err = cluster.Create(ctx, e.Resource, e.WithoutNulls(), how)
	return result, err == nil, err
}

// SendOver writes the entry over one version of its object. A real write fails with a conflict if there is a newer one.
//
// It forces, and conflicts are read from the dry-run's result: the server's own test would also object to a value
// that is only spelled differently, such as cpu 0.5 for 500m.
func (e *Entry) SendOver(ctx context.Context, cluster *kube.Cluster, live *unstructured.Unstructured, how kube.Write) (
	*unstructured.Unstructured, error,
) {
	if e.Patch != nil {
		merged := e.Merged(live)
		merged.SetManagedFields(e.ManagedFieldsFor(live, how.Manager))
		return e.SendVersion(ctx, cluster, live, merged, how)
	}
	guarded := e.WithoutNulls()
	if how.Force = true; !how.DryRun {
		guarded.SetUID(live.GetUID()) // Without it, an apply would bring back an object that somebody deleted.
		guarded.SetResourceVersion(live.GetResourceVersion())
	}
	result, _, err := cluster.Apply(ctx, e.Resource, guarded, how)
	return result, err
}

// SendVersion patches one version of the entry's object into another. A real write fails with a conflict if there is
// a newer one.
func (e *Entry) SendVersion(ctx context.Context, cluster *kube.Cluster, from, to *unstructured.Unstructured, how kube.Write) (
	*unstructured.Unstructured, error,
) {
	patch := &unstructured.Unstructured{Object: mergePatch(from.Object, to.Object)}
	if !how.DryRun {
		patch.SetResourceVersion(from.GetResourceVersion())
	}
	return cluster.Merge(ctx, e.Resource, e.Ref, patch.Object, how)
}

// WithoutNulls returns a copy of Desired without its nulls. kubectl takes those as absent, the server as zero values.
func (e *Entry) WithoutNulls() *unstructured.Unstructured {
	object := e.Desired.DeepCopy()
	dropNulls(object.Object)
	return object
}
