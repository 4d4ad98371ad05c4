package plan

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// normalize rewrites what kubectl apply takes well and server-side apply does not, keeping its meaning.
func normalize(kind schema.GroupKind, object *unstructured.Unstructured) error {
	object.Object = manifest.Content(object) // A manifest that was saved from a cluster has its bookkeeping.
	switch kind {
	case manifest.Secret:
		return foldStringData(object.Object)
	case manifest.ClusterRole:
		if object.Object["aggregationRule"] != nil {
			delete(object.Object, "rules") // A controller writes those, whatever the manifest says.
		}
	}
	return nil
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
			if values[key] == nil {
				if data[key] == nil {
					data[key] = nil // It stays a null, unless data has a value for the key.
				}
				continue
			}
			if !isText {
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
