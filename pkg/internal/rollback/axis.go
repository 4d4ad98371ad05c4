package rollback

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

func earlierImages(current, target []manifest.Object) (objects []manifest.Object, warnings []string) {
	earlier := byRef(target)
	for _, object := range current {
		object = cloned(object)
		for _, name := range revertFields(object, earlier, "image") {
			warnings = append(warnings, fmt.Sprintf("%s: container %s keeps its image, because the earlier revision lacks it", object.Ref(), name))
		}
		objects = append(objects, object)
	}
	return objects, warnings
}

func earlierConfig(current, target []manifest.Object) (objects []manifest.Object, warnings []string) {
	earlier, configs := byRef(target), map[manifest.Ref]manifest.Object{}
	for _, object := range target {
		if isConfig(object) {
			configs[identity(object)] = object
			objects = append(objects, cloned(object))
		}
	}

	// Only a hashed name is sure to mean the same wherever it stands.
	renames := map[string]map[string]string{}
	var kept []manifest.Object
	for _, object := range current {
		was, existed := configs[identity(object)]
		switch {
		case !existed || !object.Generated && was.GetName() != object.GetName():
			kept = append(kept, cloned(object))
		case object.Generated:
			if renames[object.GetName()] == nil {
				renames[object.GetName()] = map[string]string{}
			}
			renames[object.GetName()][object.GetNamespace()] = was.GetName()
		}
	}
	for _, object := range kept {
		if isConfig(object) {
			warnings = append(warnings, fmt.Sprintf("%s stays unchanged, because the earlier revision lacks it", object.Ref()))
			continue
		}
		rewriteStrings(object.Object, func(text string) string { return renamed(text, renames[text], object.GetNamespace()) })
		revertFields(object, earlier, "env", "envFrom")
	}
	return append(objects, kept...), warnings
}

func isConfig(object manifest.Object) bool {
	kind := object.Ref().GroupKind()
	return kind == manifest.ConfigMap || kind == manifest.Secret
}

// identity is what the versions of one object have in common across revisions.
func identity(object manifest.Object) manifest.Ref {
	if object.Generated {
		return object.Ref().Family()
	}
	return object.Ref()
}

// renamed picks a name's replacement by the namespace of the object that uses it, unless there is only one.
func renamed(name string, byNamespace map[string]string, namespace string) string {
	if replacement, ok := byNamespace[namespace]; ok {
		return replacement
	}
	if len(byNamespace) == 1 {
		return slices.Collect(maps.Values(byNamespace))[0]
	}
	return name
}

func rewriteStrings(value any, rewrite func(string) string) any {
	switch value := value.(type) {
	case string:
		return rewrite(value)
	case []any:
		for i := range value {
			value[i] = rewriteStrings(value[i], rewrite)
		}
	case map[string]any:
		for key := range value {
			value[key] = rewriteStrings(value[key], rewrite)
		}
	}
	return value
}

// revertFields gives each container the fields that it had earlier, and returns the names of those that are new.
func revertFields(object manifest.Object, earlier map[manifest.Ref]manifest.Object, fields ...string) (added []string) {
	var before map[containerKey]map[string]any
	if was, ok := earlier[object.Ref()]; ok {
		before = containersIn(was.Object, "")
		manifest.MarkSecret(object.Unstructured, manifest.MarkedSecret(was.Unstructured))
	}
	for key, container := range containersIn(object.Object, "") {
		was, ok := before[key]
		if !ok {
			added = append(added, key.name)
			continue
		}
		for _, field := range fields {
			if delete(container, field); was[field] != nil {
				container[field] = runtime.DeepCopyJSONValue(was[field])
			}
		}
	}
	slices.Sort(added)
	return added
}

type containerKey struct{ path, name string }

// containersIn finds containers at any depth, as kustomize does when it sets images, so custom resources count too.
func containersIn(value any, path string) map[containerKey]map[string]any {
	found := map[containerKey]map[string]any{}
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			maps.Copy(found, containersIn(item, fmt.Sprintf("%s[%d]", path, i)))
		}
	case map[string]any:
		for field, child := range value {
			list, isList := child.([]any)
			if !isList || field != "containers" && field != "initContainers" {
				maps.Copy(found, containersIn(child, path+"."+field))
				continue
			}
			for _, item := range list {
				if container, ok := item.(map[string]any); ok {
					found[containerKey{path, manifest.StringAt(container, "name")}] = container
				}
			}
		}
	}
	return found
}
