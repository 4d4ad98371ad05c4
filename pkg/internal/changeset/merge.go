package changeset

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// ThreeWayMerge returns what kubectl apply makes of a live object, before the server fills in defaults.
// It removes what only the last manifest has, and sets what the new one has. It changes none of its arguments.
func ThreeWayMerge(kind schema.GroupVersionKind, last, desired, live map[string]any) map[string]any {
	if typed, err := scheme.Scheme.New(kind); err == nil {
		// It fails on a field that the Go type lacks. The server may still know that field, or else says what is wrong.
		if merged, err := strategicMerge(typed, last, desired, live); err == nil {
			return merged
		}
	}
	return jsonMerge(last, desired, runtime.DeepCopyJSON(live))
}

// strategicMerge is for built-in kinds, whose Go types say which lists merge item by item.
func strategicMerge(typed runtime.Object, last, desired, live map[string]any) (map[string]any, error) {
	meta, err := strategicpatch.NewPatchMetaFromStruct(typed)
	if err != nil {
		return nil, err
	}
	keys := uniqueKeys{}
	var documents [3][]byte
	for i, content := range []map[string]any{last, desired, live} {
		content = runtime.DeepCopyJSON(content)
		eachKeyedList(content, meta, keys.assign)
		if documents[i], err = json.Marshal(content); err != nil {
			return nil, err
		}
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(documents[0], documents[1], documents[2], meta, true)
	if err != nil {
		return nil, err
	}
	encoded, err := strategicpatch.StrategicMergePatchUsingLookupPatchMeta(documents[2], patch, meta)
	if err != nil {
		return nil, err
	}
	var merged map[string]any
	if err := utiljson.Unmarshal(encoded, &merged); err != nil {
		return nil, err
	}
	eachKeyedList(merged, meta, keys.restore)
	dropNulls(merged) // A new list item keeps its nulls, which the server would read as zero values.
	return merged, nil
}

// uniqueKeys maps stand-ins to the merge keys that they replace. A list may have two items with one key, such as a
// port for both TCP and UDP, or a variable that is set twice. The strategic merge would mix those up.
type uniqueKeys map[string]any

func (u uniqueKeys) assign(items []map[string]any, key string) {
	seen := map[string]int{}
	for _, item := range items {
		identity := fmt.Sprint(item[key])
		if protocol := manifest.StringAt(item, "protocol"); protocol != "TCP" {
			identity += protocol
		}
		if seen[identity]++; item[key] != nil {
			standIn := fmt.Sprint(identity, "#", seen[identity])
			u[standIn], item[key] = item[key], standIn
		}
	}
}

func (u uniqueKeys) restore(items []map[string]any, key string) {
	for _, item := range items {
		if original, ok := u[manifest.StringAt(item, key)]; ok {
			item[key] = original
		}
	}
}

func eachKeyedList(content map[string]any, meta strategicpatch.LookupPatchMeta, visit func(items []map[string]any, key string)) {
	for name, value := range content {
		switch value := value.(type) {
		case map[string]any:
			if inner, _, err := meta.LookupPatchMetadataForStruct(name); err == nil {
				eachKeyedList(value, inner, visit)
			}
		case []any:
			if inner, list, err := meta.LookupPatchMetadataForSlice(name); err == nil && list.GetPatchMergeKey() != "" {
				items := manifest.MapsAt(content, name)
				visit(items, list.GetPatchMergeKey())
				for _, item := range items {
					eachKeyedList(item, inner, visit)
				}
			}
		}
	}
}

// jsonMerge is for all other kinds, and writes each list whole. It changes live in place.
// The library's version of this, and of [mergePatch], rounds integers above 2^53.
func jsonMerge(last, desired, live map[string]any) map[string]any {
	if live == nil {
		live = map[string]any{}
	}
	for name := range last {
		if _, declared := desired[name]; !declared {
			delete(live, name)
		}
	}
	for name, value := range desired {
		switch value := value.(type) {
		case nil:
			if former, had := last[name]; !had || former != nil {
				delete(live, name)
			}
		case map[string]any:
			live[name] = jsonMerge(manifest.MapAt(last, name), value, manifest.MapAt(live, name))
		default:
			live[name] = runtime.DeepCopyJSONValue(value)
			dropNulls(live[name])
		}
	}
	return live
}

// mergePatch returns the JSON merge patch that turns one object into another.
func mergePatch(from, to map[string]any) map[string]any {
	patch := map[string]any{}
	for name := range from {
		if _, stays := to[name]; !stays {
			patch[name] = nil
		}
	}
	for name, value := range to {
		before, after := manifest.MapAt(from, name), manifest.MapAt(to, name)
		switch {
		case reflect.DeepEqual(from[name], value):
		case before != nil && after != nil:
			patch[name] = mergePatch(before, after)
		default:
			patch[name] = value
		}
	}
	return patch
}

// dropNulls removes the fields that are null, in place.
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
