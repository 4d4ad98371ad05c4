package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Resolved are rendered objects, each with its place on the server.
type Resolved struct {
	Entries []*changeset.Entry
	// NamesNamespace is true if the overlay itself puts some object in a namespace.
	NamesNamespace bool

	refusals []Refusal
	// declared are the resources of the overlay's own CRDs.
	declared map[schema.GroupVersionKind]kube.Resource
	// usable are the entries that nothing has refused yet.
	usable []*changeset.Entry
	// malformed ones are read all the same, so that a live Secret's values are masked wherever they were copied to.
	malformed []*changeset.Entry
}

// Resolve finds each object's resource and namespace, and puts it in the form in which it is applied.
func Resolve(objects []manifest.Object, catalog *kube.Catalog, defaultNamespace string) *Resolved {
	declared := declaredResources(objects)
	resolved := &Resolved{declared: declared}
	seen := map[manifest.Ref]manifest.Position{}
	for _, object := range objects {
		kind := object.GroupVersionKind()
		resource, known := catalog.Find(kind)
		if !known {
			resource, known = declared[kind]
		}
		desired := object.DeepCopy()
		if resource.Namespaced {
			resolved.NamesNamespace = resolved.NamesNamespace || desired.GetNamespace() != ""
			desired.SetNamespace(cmp.Or(desired.GetNamespace(), defaultNamespace))
		} else if known {
			desired.SetNamespace("")
		}
		entry := &changeset.Entry{
			Ref: manifest.RefOf(desired), Resource: resource, Source: object.Source, Generated: object.Generated,
			Desired: desired, Result: desired, Action: record.Create,
		}
		resolved.Entries = append(resolved.Entries, entry)

		first, twice := seen[entry.Ref]
		seen[entry.Ref] = entry.Source
		switch err := normalize(entry.Ref.GroupKind(), desired); {
		case !known:
			resolved.refusals = append(resolved.refusals, unknownKind(entry, catalog))
		case twice:
			resolved.refusals = append(resolved.refusals, refusal(entry, "it is also declared at "+first.String(), "remove one"))
		case err != nil:
			resolved.refusals = append(resolved.refusals, refusal(entry, err.Error(), ""))
			resolved.malformed = append(resolved.malformed, &changeset.Entry{Ref: entry.Ref, Resource: resource})
		default:
			entry.Bare = isBare(desired)
			resolved.usable = append(resolved.usable, entry)
		}
	}
	return resolved
}

// isBare reports whether an object declares nothing but its identity.
func isBare(object *unstructured.Unstructured) bool {
	isSet := func(fields map[string]any, except ...string) bool {
		for name, value := range fields {
			if nested, isMap := value.(map[string]any); value != nil && (!isMap || len(nested) > 0) && !slices.Contains(except, name) {
				return true
			}
		}
		return false
	}
	return !isSet(object.Object, "apiVersion", "kind", "metadata") && !isSet(manifest.MapAt(object.Object, "metadata"), "name", "namespace")
}

// Namespaces returns the namespaces that the objects go to, the one that gets most of them first.
func (r *Resolved) Namespaces() []string {
	counts := map[string]int{}
	for _, entry := range r.Entries {
		if entry.Ref.Namespace != "" {
			counts[entry.Ref.Namespace]++
		}
	}
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
}

// declaredResources returns the resources that the overlay's own CRDs will add.
func declaredResources(objects []manifest.Object) map[schema.GroupVersionKind]kube.Resource {
	resources := map[schema.GroupVersionKind]kube.Resource{}
	for _, object := range objects {
		if object.Ref().GroupKind() != manifest.CRD {
			continue
		}
		kind := manifest.DefinedKind(object.Unstructured)
		spec := manifest.MapAt(object.Object, "spec")
		for _, version := range manifest.MapsAt(spec, "versions") {
			versioned := kind.WithVersion(manifest.StringAt(version, "name"))
			resources[versioned] = kube.Resource{
				GroupVersionResource: versioned.GroupVersion().WithResource(manifest.StringAt(spec, "names", "plural")),
				Kind:                 kind.Kind,
				Namespaced:           manifest.StringAt(spec, "scope") != "Cluster",
			}
		}
	}
	return resources
}

func unknownKind(entry *changeset.Entry, catalog *kube.Catalog) Refusal {
	kind := entry.Desired.GroupVersionKind()
	if slices.Contains(catalog.Unavailable, kind.GroupVersion()) {
		return refusal(entry, fmt.Sprintf("the API %s is down", kind.GroupVersion()), "see 'kubectl get apiservices'")
	}
	var served []string
	for _, resource := range catalog.Preferred {
		if strings.EqualFold(resource.Kind, kind.Kind) {
			served = append(served, fmt.Sprintf("%s in %s", resource.Kind, resource.GroupVersion()))
		}
	}
	next := "install its CustomResourceDefinition, or add that to the overlay"
	if len(served) > 0 {
		next = "use " + strings.Join(served, " or ")
	}
	return refusal(entry, fmt.Sprintf("the server has no kind %s in %s", kind.Kind, kind.GroupVersion()), next)
}
