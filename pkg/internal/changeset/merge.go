package changeset

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// Merged does here what an apply over live does on the server, for when the server cannot be asked: a dry-run
// cannot follow a handover that has not been written.
func (e *Entry) Merged(live *unstructured.Unstructured, manager string) *unstructured.Unstructured {
	return merge(live, e.Desired, e.Owners(live), manager)
}

// merge needs no schema, as the managed fields tell how each list and map merges.
func merge(live, desired *unstructured.Unstructured, managed []metav1.ManagedFieldsEntry, manager string) *unstructured.Unstructured {
	root := ownership{ours: AppliedBy(managed, manager), theirs: fieldpath.NewSet()}
	for _, owner := range managed {
		if !IsApplyBy(owner, manager) {
			root.theirs = root.theirs.Union(Fields(owner))
		}
	}
	merged := &unstructured.Unstructured{Object: root.mergeMaps(live.DeepCopy().Object, desired.DeepCopy().Object)}
	merged.SetManagedFields(managed)
	return merged
}

// ownership says who owns one node of an object, and what lies below it.
type ownership struct {
	ours, theirs     *fieldpath.Set
	isOurs, isTheirs bool
}

func (o ownership) below(element fieldpath.PathElement) ownership {
	child := ownership{ours: o.ours.WithPrefix(element), theirs: o.theirs.WithPrefix(element)}
	child.isOurs = o.ours.Members.Has(element) || !child.ours.Empty()
	child.isTheirs = o.theirs.Members.Has(element) || !child.theirs.Empty()
	return child
}

// isAtomic reports whether the node is owned as a whole, as a selector is.
func (o ownership) isAtomic() bool { return o.isOurs && o.ours.Empty() && o.theirs.Empty() }

func (o ownership) merge(live, desired any) any {
	switch live := live.(type) {
	case map[string]any:
		if fields, ok := desired.(map[string]any); (ok || desired == nil) && (len(fields) == 0 || !o.isAtomic()) {
			return o.mergeMaps(live, fields)
		}
	case []any:
		if items, ok := desired.([]any); (ok || desired == nil) && len(o.elements()) > 0 {
			return o.mergeLists(live, items)
		}
	}
	return desired
}

func (o ownership) mergeMaps(live, desired map[string]any) map[string]any {
	for name, value := range live {
		child := o.below(fieldpath.PathElement{FieldName: &name})
		switch wanted, declared := desired[name]; {
		case declared:
			live[name] = child.merge(value, wanted)
		case child.isOurs && !child.isTheirs:
			delete(live, name)
		case !child.ours.Empty():
			live[name] = child.merge(value, nil)
		}
	}
	for name, wanted := range desired {
		if _, merged := live[name]; !merged {
			live[name] = wanted
		}
	}
	return live
}

// mergeLists keeps the declared order. Items that are somebody else's stay where they were.
func (o ownership) mergeLists(live, desired []any) []any {
	elements := o.elements()
	merged := slices.Clone(desired)
	for position, item := range live {
		var child ownership
		declared := -1
		if at := slices.IndexFunc(elements, func(e fieldpath.PathElement) bool { return Selects(e, item) }); at >= 0 {
			child = o.below(elements[at])
			declared = slices.IndexFunc(merged, func(wanted any) bool { return Selects(elements[at], wanted) })
		}
		if declared >= 0 {
			merged[declared] = child.merge(item, merged[declared])
		} else if !child.isOurs || child.isTheirs {
			merged = slices.Insert(merged, min(position, len(merged)), item)
		}
	}
	return merged
}

// elements returns the steps that lead to the owned children of a node.
func (o ownership) elements() []fieldpath.PathElement {
	var all []fieldpath.PathElement
	for _, set := range []*fieldpath.Set{o.ours, o.theirs} {
		all = slices.AppendSeq(slices.AppendSeq(all, set.Members.All()), set.Children.All())
	}
	return all
}
