package plan

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// normalize rewrites what kubectl apply takes well and server-side apply does not, keeping its meaning.
func normalize(object *unstructured.Unstructured) error {
	object.Object = manifest.Content(object) // A manifest that was saved from a cluster has its bookkeeping.
	spec := manifest.MapAt(manifest.RawTemplate(object), "spec")
	for _, field := range []string{"initContainers", "containers"} {
		for _, container := range manifest.MapsAt(spec, field) {
			if env, ok := container["env"].([]any); ok {
				container["env"] = withoutShadowed(env)
			}
		}
	}
	if manifest.RefOf(object).GroupKind() == manifest.Secret {
		return foldStringData(object.Object)
	}
	return nil
}

// withoutShadowed drops each variable that is set again before anything has used it: an apply may not name one twice.
func withoutShadowed(env []any) []any {
	kept := make([]any, 0, len(env))
	for i, item := range env {
		if variable, _ := item.(map[string]any); !isShadowed(manifest.StringAt(variable, "name"), env[i+1:]) {
			kept = append(kept, item)
		}
	}
	return kept
}

func isShadowed(name string, later []any) bool {
	for _, item := range later {
		variable, _ := item.(map[string]any)
		if strings.Contains(manifest.StringAt(variable, "value"), "$("+name+")") {
			return false
		}
		if manifest.StringAt(variable, "name") == name {
			// An optional reference whose key is missing leaves the earlier value in force.
			from := manifest.MapAt(variable, "valueFrom")
			return manifest.MapAt(from, "configMapKeyRef")["optional"] != true && manifest.MapAt(from, "secretKeyRef")["optional"] != true
		}
	}
	return false
}

// foldStringData moves a Secret's stringData into data, since a key that is removed from stringData would stay.
// It also finds the mistakes that the server would report by quoting the value.
func foldStringData(secret map[string]any) error {
	data := map[string]any{}
	for _, field := range []string{"data", "stringData"} {
		values, isMap := secret[field].(map[string]any)
		if !isMap && secret[field] != nil {
			return fmt.Errorf("%s is not a map of keys to values", field)
		}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			text, isText := values[key].(string)
			if !isText && values[key] != nil {
				return fmt.Errorf("%s.%s is not a string; put the value in quotes", field, key)
			}
			value := []byte(text)
			if field == "data" {
				var err error
				if value, err = base64.StdEncoding.DecodeString(text); err != nil {
					return fmt.Errorf("data.%s is not base64; encode it, or move it to stringData", key)
				}
			}
			data[key] = base64.StdEncoding.EncodeToString(value)
		}
		delete(secret, field)
	}
	if len(data) > 0 {
		secret["data"] = data
	}
	return nil
}

// dropNulls removes the fields that are null. In a custom resource kubectl apply takes those as absent.
func dropNulls(node any) {
	switch node := node.(type) {
	case map[string]any:
		maps.DeleteFunc(node, func(_ string, value any) bool { return value == nil })
		for _, value := range node {
			dropNulls(value)
		}
	case []any:
		for _, item := range node {
			dropNulls(item)
		}
	}
}
