package changeset

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Changes lists the fields in which two versions of an object differ, Secret values masked. Either may be nil.
// The identity is left out, so that two generations of a generated object compare key by key.
func Changes(before, after *unstructured.Unstructured) []record.Change {
	from, to := manifest.Comparable(before, after)
	for _, content := range []map[string]any{from, to} {
		if before == nil || after == nil {
			delete(content, "apiVersion")
		}
		delete(manifest.MapAt(content, "metadata"), "name")
		delete(manifest.MapAt(content, "metadata"), "namespace")
		if len(manifest.MapAt(content, "metadata")) == 0 {
			delete(content, "metadata")
		}
		if files := manifest.MapAt(content, "binaryData"); files != nil && content["kind"] == manifest.ConfigMap.Kind {
			content["binaryData"] = describeBinary(files)
		}
		delete(content, "kind")
	}
	return compareMaps("", from, to)
}

func compare(path string, from, to any) []record.Change {
	if reflect.DeepEqual(from, to) {
		return nil
	}
	fromMap, fromIsMap := from.(map[string]any)
	toMap, toIsMap := to.(map[string]any)
	if fromIsMap && toIsMap || from == nil && isFlat(path, toMap) || to == nil && isFlat(path, fromMap) {
		return compareMaps(path, fromMap, toMap)
	}
	fromList, fromIsList := from.([]any)
	toList, toIsList := to.([]any)
	if fromIsList && toIsList {
		if key := itemKey(fromList, toList); key != "" || len(fromList) == len(toList) && slices.ContainsFunc(fromList, isComposite) {
			return compareLists(path, key, fromList, toList)
		}
	}
	return []record.Change{{Path: path, From: format(from, to), To: format(to, from)}}
}

// isFlat reports whether a map that comes or goes as a whole reads better key by key than as one block.
func isFlat(path string, fields map[string]any) bool {
	return len(fields) > 0 && (path == "metadata" || !slices.ContainsFunc(slices.Collect(maps.Values(fields)), isComposite))
}

func compareMaps(path string, from, to map[string]any) []record.Change {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(from)), maps.Keys(to))
	slices.Sort(keys)
	var changes []record.Change
	for _, key := range slices.Compact(keys) {
		was, had := from[key]
		if _, has := to[key]; had && was == nil && !has { // A custom resource can hold a null, and it may mean something.
			changes = append(changes, record.Change{Path: fieldPath(path, key), From: "null"})
		}
		changes = append(changes, compare(fieldPath(path, key), was, to[key])...)
	}
	return changes
}

func compareLists(path, key string, from, to []any) []record.Change {
	fromLabels, toLabels := labels(from, key), labels(to, key)
	fromIndex, toIndex := indexes(fromLabels), indexes(toLabels)
	var changes []record.Change
	var oldOrder, newOrder []string
	for i, label := range fromLabels {
		if _, stays := toIndex[label]; stays {
			oldOrder = append(oldOrder, label)
		} else {
			changes = append(changes, record.Change{Path: itemPath(path, label), From: format(from[i], nil)})
		}
	}
	for i, label := range toLabels {
		if old, was := fromIndex[label]; was {
			newOrder = append(newOrder, label)
			changes = append(changes, compare(itemPath(path, label), from[old], to[i])...)
		} else {
			changes = append(changes, record.Change{Path: itemPath(path, label), To: format(to[i], nil)})
		}
	}
	if !slices.Equal(oldOrder, newOrder) {
		changes = append(changes, record.Change{
			Path: path + " (order)", From: strings.Join(oldOrder, ", "), To: strings.Join(newOrder, ", "),
		})
	}
	return changes
}

func indexes(labels []string) map[string]int {
	index := make(map[string]int, len(labels))
	for i, label := range labels {
		index[label] = i
	}
	return index
}

// itemKey returns a field that tells the items of each list apart, or "" if there is none.
func itemKey(lists ...[]any) string {
	for _, key := range []string{"name", "mountPath", "containerPort", "port", "host", "key"} {
		if !slices.ContainsFunc(lists, func(list []any) bool { return !isKeyedBy(list, key) }) {
			return key
		}
	}
	return ""
}

func isKeyedBy(list []any, key string) bool {
	seen := map[string]bool{}
	for _, item := range list {
		fields, _ := item.(map[string]any)
		if fields[key] == nil || isComposite(fields[key]) {
			return false
		}
		seen[fmt.Sprint(fields[key])] = true
	}
	return len(seen) == len(list)
}

func labels(list []any, key string) []string {
	all := make([]string, len(list))
	for i, item := range list {
		all[i] = strconv.Itoa(i)
		if fields, ok := item.(map[string]any); ok && key != "" {
			all[i] = fmt.Sprint(fields[key])
		}
	}
	return all
}

func fieldPath(path, field string) string {
	if field == "" || strings.ContainsAny(field, `.[]" `) {
		return path + "[" + strconv.Quote(field) + "]"
	}
	return strings.TrimPrefix(path+"."+field, ".")
}

func itemPath(path, label string) string { return path + "[" + label + "]" }

// Within reports whether a path is another one, or lies inside it.
func Within(path, outer string) bool {
	rest, ok := strings.CutPrefix(path, outer)
	return ok && (rest == "" || strings.ContainsAny(rest[:1], ".[ "))
}
