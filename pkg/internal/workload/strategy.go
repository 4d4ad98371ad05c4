package workload

import (
	"reflect"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// Strategy is what a controller does with the running Pods when their template changes.
type Strategy int

const (
	// Never is for each kind but Deployment, StatefulSet and DaemonSet. A custom kind may have a way that kz does not know.
	Never Strategy = iota
	// Paused keeps the Pods until the Deployment is resumed.
	Paused
	// OnDelete keeps each Pod until someone deletes it.
	OnDelete
	// Recreate stops all Pods before it starts new ones.
	Recreate
	// RollingUpdate replaces them a few at a time, except those below a [Partition].
	RollingUpdate
)

// StrategyOf returns how a workload updates its Pods.
func StrategyOf(object *unstructured.Unstructured) Strategy {
	switch kindOf(object) {
	case manifest.Deployment:
		if paused, _, _ := unstructured.NestedBool(object.Object, "spec", "paused"); paused {
			return Paused
		}
		if manifest.StringAt(object.Object, "spec", "strategy", "type") == string(appsv1.RecreateDeploymentStrategyType) {
			return Recreate
		}
		return RollingUpdate
	case manifest.StatefulSet, manifest.DaemonSet:
		if manifest.StringAt(object.Object, "spec", "updateStrategy", "type") == string(appsv1.OnDeleteStatefulSetStrategyType) {
			return OnDelete
		}
		return RollingUpdate
	}
	return Never
}

// Replaces reports whether the controller replaces Pods by itself.
func (s Strategy) Replaces() bool { return s == Recreate || s == RollingUpdate }

// MayReplacePods reports whether a change to an object can make its controller replace Pods. It can for any custom kind.
func MayReplacePods(object *unstructured.Unstructured) bool {
	return StrategyOf(object).Replaces() || object != nil && manifest.IsCustom(kindOf(object))
}

// TemplateChanged reports whether two versions of an object differ in their Pod template. Either may be nil.
func TemplateChanged(before, after *unstructured.Unstructured) bool {
	return !reflect.DeepEqual(RawTemplate(before), RawTemplate(after))
}

// ReplacesPods reports whether an update in place makes the controller replace the running Pods.
func ReplacesPods(before, after *unstructured.Unstructured) bool {
	return before != nil && StrategyOf(after).Replaces() && TemplateChanged(before, after)
}

// Partition returns how many of a StatefulSet's Pods, counted from the first, stay on their revision in a rolling update.
func Partition(object *unstructured.Unstructured) int {
	partition, _, _ := unstructured.NestedInt64(object.Object, "spec", "updateStrategy", "rollingUpdate", "partition")
	return int(partition)
}

// Ordinal returns a Pod's position in its StatefulSet, counted from 0 wherever the names start.
func Ordinal(set *unstructured.Unstructured, pod string) int {
	number, _ := strconv.Atoi(strings.TrimPrefix(pod, set.GetName()+"-"))
	start, _, _ := unstructured.NestedInt64(set.Object, "spec", "ordinals", "start")
	return number - int(start)
}

// BelowPartition reports whether a partition keeps the named Pod on its revision.
func BelowPartition(object *unstructured.Unstructured, pod string) bool {
	partition := Partition(object)
	return partition > 0 && Ordinal(object, pod) < partition
}
