package manifest

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// TemplatePath returns where a built-in kind keeps the metadata and spec of its Pods.
// For a Pod that is the object itself, so the path is empty.
func TemplatePath(kind schema.GroupKind) (path []string, ok bool) {
	switch kind {
	case Pod:
		return nil, true
	case PodTemplate:
		return []string{"template"}, true
	case Deployment, ReplicaSet, StatefulSet, DaemonSet, Job, ReplicationController:
		return []string{"spec", "template"}, true
	case CronJob:
		return []string{"spec", "jobTemplate", "spec", "template"}, true
	}
	return nil, false
}

// RawTemplate returns a workload's Pod template in place, or nil if the object has none.
func RawTemplate(object *unstructured.Unstructured) map[string]any {
	if object == nil {
		return nil
	}
	path, ok := TemplatePath(RefOf(object).GroupKind())
	if !ok {
		return nil
	}
	return MapAt(object.Object, path...)
}

// Template returns a workload's Pod template, or nil if the object has no well-formed one.
func Template(object *unstructured.Unstructured) *corev1.PodTemplateSpec {
	raw := RawTemplate(object)
	if raw == nil {
		return nil
	}
	template, err := As[corev1.PodTemplateSpec](&unstructured.Unstructured{Object: raw})
	if err != nil {
		return nil
	}
	return template
}
