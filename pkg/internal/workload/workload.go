// Package workload knows what runs Pods, when a change replaces them, and which Pods are whose.
package workload

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// Kinds returns the built-in kinds that run Pods, and Pod itself.
func Kinds() []schema.GroupKind {
	return []schema.GroupKind{
		manifest.Pod, manifest.Deployment, manifest.ReplicaSet, manifest.StatefulSet, manifest.DaemonSet,
		manifest.Job, manifest.CronJob, manifest.ReplicationController,
	}
}

// PodController returns the kind that directly controls the Pods of a workload.
func PodController(kind schema.GroupKind) schema.GroupKind {
	switch kind {
	case manifest.Deployment:
		return manifest.ReplicaSet
	case manifest.CronJob:
		return manifest.Job
	}
	return kind
}

// Selector returns a built-in workload's Pod selector, or nil if its kind has none.
func Selector(object *unstructured.Unstructured) *metav1.LabelSelector {
	switch kindOf(object) {
	case manifest.ReplicationController:
		set, _, _ := unstructured.NestedStringMap(object.Object, "spec", "selector")
		return &metav1.LabelSelector{MatchLabels: set}
	case manifest.Deployment, manifest.StatefulSet, manifest.DaemonSet, manifest.ReplicaSet, manifest.Job:
		raw := &unstructured.Unstructured{Object: manifest.MapAt(object.Object, "spec", "selector")}
		if selector, err := manifest.As[metav1.LabelSelector](raw); err == nil {
			return selector
		}
		return &metav1.LabelSelector{}
	}
	return nil
}

// PodCount returns how many Pods a built-in workload runs at a time. It is 0 for a CronJob, and for nil.
// A DaemonSet that has no status yet counts as one.
func PodCount(object *unstructured.Unstructured) int64 {
	var path []string
	switch kindOf(object) {
	case manifest.Deployment, manifest.StatefulSet, manifest.ReplicaSet, manifest.ReplicationController:
		path = []string{"spec", "replicas"}
	case manifest.DaemonSet:
		path = []string{"status", "desiredNumberScheduled"}
	case manifest.Job:
		if manifest.StringAt(object.Object, "status", "completionTime") != "" {
			return 0
		}
		path = []string{"spec", "parallelism"}
	case manifest.Pod:
		return 1
	default:
		return 0
	}
	if count, found, _ := unstructured.NestedInt64(object.Object, path...); found {
		return count
	}
	return 1
}

func kindOf(object *unstructured.Unstructured) schema.GroupKind {
	if object == nil {
		return schema.GroupKind{}
	}
	return object.GroupVersionKind().GroupKind()
}
