package effective

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

const (
	digestAnnotation = "kubectl-kz/config-digest"
	// The release's own manager would drop the annotation at its next apply, and so roll the Pods again.
	restartManager = "kz-restart"
)

// Restart rolls workloads by putting a digest of their config on their Pod templates. It returns those that it
// patched, even if others failed. live holds the release's objects as they are on the server.
func Restart(
	ctx context.Context, cluster *kube.Cluster, workloads []manifest.Ref, live []*unstructured.Unstructured,
) ([]*unstructured.Unstructured, error) {
	objects, config := byRef(live), sourcesAmong(live)
	var used []manifest.Ref
	for _, ref := range workloads {
		if obstacle := whyNotRolled(objects[ref]); obstacle != "" {
			return nil, fmt.Errorf("cannot restart %s, because %s", ref, obstacle)
		}
		used = append(used, templateSources(objects[ref])...)
	}
	used = slices.DeleteFunc(used, func(ref manifest.Ref) bool { return config[ref] != nil })
	maps.Copy(config, fetchSources(ctx, cluster, used, nil))

	patched, errs := make([]*unstructured.Unstructured, len(workloads)), make([]error, len(workloads))
	kube.Each(workloads, func(i int, ref manifest.Ref) {
		annotations := map[string]any{digestAnnotation: configDigest(objects[ref], config)}
		patch := map[string]any{
			"metadata": map[string]any{"uid": objects[ref].GetUID()},
			"spec":     map[string]any{"template": map[string]any{"metadata": map[string]any{"annotations": annotations}}},
		}
		var err error
		if patched[i], err = cluster.Merge(ctx, kube.BuiltIn(ref.GroupKind()), ref, patch, kube.Write{Manager: restartManager}); err != nil {
			errs[i] = fmt.Errorf("restarting %s: %w", ref, err)
		}
	})
	return slices.DeleteFunc(patched, func(object *unstructured.Unstructured) bool { return object == nil }), errors.Join(errs...)
}

func templateSources(object *unstructured.Unstructured) []manifest.Ref {
	if template := workload.Template(object); template != nil {
		return sourcesOf(object.GetNamespace(), &template.Spec)
	}
	return nil
}

// configDigest covers the versions of a workload's sources, and no value. It also covers the digest that is there
// already, so that the template changes even where the sources have not.
func configDigest(object *unstructured.Unstructured, config sources) string {
	parts := []string{manifest.StringAt(workload.RawTemplate(object), "metadata", "annotations", digestAnnotation)}
	for _, ref := range templateSources(object) {
		parts = append(parts, config.get(ref).version())
	}
	return digest(parts...)
}

// whyNotRolled says why a new template would not replace a workload's Pods, and what to do instead, or returns "".
func whyNotRolled(object *unstructured.Unstructured) string {
	if object == nil {
		return "it is not part of the release"
	}
	switch strategy, kind := workload.StrategyOf(object), manifest.RefOf(object).GroupKind(); {
	case strategy.Replaces():
		return ""
	case strategy == workload.Paused:
		return "it is paused: resume it first"
	case strategy == workload.OnDelete:
		return "its update strategy is OnDelete: delete the Pods"
	case kind == manifest.Pod, kind == manifest.Job:
		return "a " + kind.Kind + " cannot be rolled: delete it and ship again"
	default:
		return "kz cannot roll a " + kind.Kind + ": delete its Pods"
	}
}

// whyNotReplaced is [whyNotRolled] for one Pod, which a partition may hold back.
func whyNotReplaced(pod string, object *unstructured.Unstructured) string {
	obstacle := whyNotRolled(object)
	if obstacle == "" && workload.BelowPartition(object, pod) {
		return "its partition holds these Pods back: delete them"
	}
	return obstacle
}
