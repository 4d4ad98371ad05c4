package manifest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

var (
	bookkeepingFields = []string{
		"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink",
	}
	bookkeepingAnnotations = []string{
		corev1.LastAppliedConfigAnnotation, "deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation",
	}
)

// Content returns what an object declares, without its status and what the server and kubectl keep for themselves.
// The result shares its deeper maps with the object.
func Content(object *unstructured.Unstructured) map[string]any { return contentWithout(object) }

// WithoutManagedFields returns an object that is half the size, and so converts twice as fast. It shares its deeper maps.
func WithoutManagedFields(object *unstructured.Unstructured) *unstructured.Unstructured {
	content := maps.Clone(object.Object)
	content["metadata"] = without(MapAt(content, "metadata"), "managedFields")
	return &unstructured.Unstructured{Object: content}
}

// SameContent reports whether two versions of an object declare the same.
func SameContent(a, b *unstructured.Unstructured) bool {
	return reflect.DeepEqual(unmarked(a), unmarked(b))
}

func contentWithout(object *unstructured.Unstructured, annotations ...string) map[string]any {
	if object == nil {
		return nil
	}
	content := without(object.Object, "status")
	metadata := without(MapAt(content, "metadata"), bookkeepingFields...)
	if rest := without(MapAt(metadata, "annotations"), append(annotations, bookkeepingAnnotations...)...); len(rest) > 0 {
		metadata["annotations"] = rest
	} else {
		delete(metadata, "annotations")
	}
	content["metadata"] = metadata
	return content
}

func without(fields map[string]any, keys ...string) map[string]any {
	rest := make(map[string]any, len(fields))
	maps.Copy(rest, fields)
	for _, key := range keys {
		delete(rest, key)
	}
	return rest
}

// Digest identifies an object's content. Secret values play no part, as a short one could be guessed from it.
func Digest(object *unstructured.Unstructured) string {
	if object == nil {
		return ""
	}
	encoded, _ := json.Marshal(Masked(object)) //nolint:errchkjson // It was decoded from JSON.
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:16])
}
