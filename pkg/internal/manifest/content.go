package manifest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"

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
func Content(object *unstructured.Unstructured) map[string]any {
	if object == nil {
		return nil
	}
	content := without(object.Object, "status")
	metadata := without(MapAt(content, "metadata"), bookkeepingFields...)
	if annotations := without(MapAt(metadata, "annotations"), bookkeepingAnnotations...); len(annotations) > 0 {
		metadata["annotations"] = annotations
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

// Digest identifies an object's content. A Secret's values play no part, as a short one could be guessed from it.
func Digest(object *unstructured.Unstructured) string {
	if object == nil {
		return ""
	}
	content := Content(object)
	if RefOf(object).GroupKind() == Secret {
		content, _ = maskSecrets(content, nil)
	}
	encoded, _ := json.Marshal(content) //nolint:errchkjson // It was decoded from JSON.
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:16])
}
