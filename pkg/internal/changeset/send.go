package changeset

import (
	"context"
	"encoding/json"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
)

// SendPatch writes the entry over one version of its object by a merge patch, where an apply will not do.
// Unless it is a dry-run, it fails with a conflict if the object has moved on.
func (e *Entry) SendPatch(ctx context.Context, cluster *kube.Cluster, live *unstructured.Unstructured, how kube.Write) (
	*unstructured.Unstructured, error,
) {
	patch, err := e.mergePatch(live, how.Manager)
	if err != nil {
		return nil, err
	}
	if !how.DryRun {
		(&unstructured.Unstructured{Object: patch}).SetResourceVersion(live.GetResourceVersion())
	}
	return cluster.Merge(ctx, e.Resource, e.Ref, patch, how)
}

// mergePatch returns the JSON merge patch that turns live into [Entry.Merged].
func (e *Entry) mergePatch(live *unstructured.Unstructured, manager string) (map[string]any, error) {
	before, err := json.Marshal(live.Object)
	if err != nil {
		return nil, err
	}
	after, err := json.Marshal(e.Merged(live, manager).Object)
	if err != nil {
		return nil, err
	}
	encoded, err := jsonpatch.CreateMergePatch(before, after)
	if err != nil {
		return nil, err
	}
	var patch map[string]any
	return patch, utiljson.Unmarshal(encoded, &patch)
}
