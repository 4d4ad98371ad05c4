package apply

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
)

func (w *Writer) sendNew(ctx context.Context, entry *changeset.Entry) (result *unstructured.Unstructured, created bool, err error) {
	how := kube.Write{Manager: w.manager()}
	if entry.Repeats {
		result, err = w.Cluster.Create(ctx, entry.Resource, entry.Desired, how)
		return result, err == nil, err
	}
	return w.Cluster.Apply(ctx, entry.Resource, entry.Desired, how)
}

// sendOver writes the entry over one version of its object. A real write fails with a conflict if there is a newer one.
func (w *Writer) sendOver(ctx context.Context, entry *changeset.Entry, seen *unstructured.Unstructured, dryRun bool) (
	*unstructured.Unstructured, error,
) {
	entry.LeaveReplicas(seen, w.manager())
	how := kube.Write{Manager: w.manager(), Force: true, DryRun: dryRun}
	if entry.Repeats {
		return entry.SendPatch(ctx, w.Cluster, seen, how)
	}
	guarded := entry.Desired.DeepCopy()
	if !dryRun {
		guarded.SetUID(seen.GetUID()) // Without it, an apply would bring back an object that somebody deleted.
		guarded.SetResourceVersion(seen.GetResourceVersion())
	}
	result, _, err := w.Cluster.Apply(ctx, entry.Resource, guarded, how)
	return result, err
}
