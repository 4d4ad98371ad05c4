package workload

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// TemplatePath returns where a built-in kind keeps the metadata and spec of its Pods.
// For a Pod that is the object itself, so the path is empty.
func TemplatePath(kind schema.GroupKind) (path []string, ok bool) {
	switch {
	case kind == manifest.Pod:
		return nil, true
	case kind == manifest.PodTemplate:
		return []string{"template"}, true
	case kind == manifest.CronJob:
		return []string{"spec", "jobTemplate", "spec", "template"}, true
	case slices.Contains(Kinds(), kind):
		return []string{"spec", "template"}, true
	}
	return nil, false
}

// RawTemplate returns a built-in workload's Pod template in place, or nil if the object has none.
func RawTemplate(object *unstructured.Unstructured) map[string]any {
	path, ok := TemplatePath(kindOf(object))
	if !ok {
		return nil
	}
	return manifest.MapAt(object.Object, path...)
}

// Template returns a built-in workload's Pod template, or nil if the object has no well-formed one.
func Template(object *unstructured.Unstructured) *corev1.PodTemplateSpec {
	raw := RawTemplate(object)
	if raw == nil {
		return nil
	}
	template, err := manifest.As[corev1.PodTemplateSpec](&unstructured.Unstructured{Object: raw})
	if err != nil {
		return nil
	}
	return template
}

// DeclaresPods reports whether an object of any kind has a list of containers somewhere in its spec.
func DeclaresPods(object *unstructured.Unstructured) bool {
	return hasContainers(object.Object["spec"])
}

func hasContainers(value any) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, hasContainers)
	case map[string]any:
		if slices.ContainsFunc(manifest.MapsAt(value, "containers"), func(c map[string]any) bool { return c["image"] != nil }) {
			return true
		}
		for _, child := range value {
			if hasContainers(child) {
				return true
			}
		}
	}
	return false
}

// ServiceAccountOf returns the account that a Pod's spec names, under either name of that field.
func ServiceAccountOf(podSpec map[string]any) string {
	return cmp.Or(manifest.StringAt(podSpec, "serviceAccountName"), manifest.StringAt(podSpec, "serviceAccount"))
}
