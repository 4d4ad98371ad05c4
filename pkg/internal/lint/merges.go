package lint

import (
	"iter"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

const directiveKey = "$patch"

// patchChanges yields what each patch of a role did to each object that it matched.
func (c *checker) patchChanges(role trace.Role) iter.Seq[*trace.Change] {
	return func(yield func(*trace.Change) bool) {
		for _, step := range c.Steps {
			if step.Patch == nil || step.Patch.Role != role {
				continue
			}
			for _, change := range step.Changes {
				if !yield(change) {
					return
				}
			}
		}
	}
}

// site is a place in a merge patch, and the same place in the object: before the patch, after it, and in the end.
type site struct {
	change                      *trace.Change
	path                        trace.Path
	patch, before, after, final *trace.Node
}

// walkMerges visits each map and list of each merge patch that the object had too. It goes deeper if visit returns true.
func (c *checker) walkMerges(visit func(site) bool) {
	for change := range c.patchChanges(trace.MergePatch) {
		site{change: change, patch: change.Patch, before: change.Before, after: change.After, final: change.Object.Root}.walk(visit)
	}
}

func (s site) walk(visit func(site) bool) {
	if !s.patch.IsCollection() || !s.before.Is(s.patch.Kind) || !visit(s) {
		return
	}
	for _, field := range s.patch.Fields() {
		// A merge reads only the first of a repeated key.
		if field.IsCollection() && s.patch.Get(field.Key) == field {
			s.down(trace.Segment{Key: field.Key}, field, func(n *trace.Node) *trace.Node { return n.Get(field.Key) }).walk(visit)
		}
	}
	for i, item := range s.patch.Items() {
		s.down(trace.ItemSegment(item, i), item, func(n *trace.Node) *trace.Node { return counterpart(n, item) }).walk(visit)
	}
}

func (s site) down(segment trace.Segment, patch *trace.Node, find func(*trace.Node) *trace.Node) site {
	return site{change: s.change, path: s.path.Join(segment), patch: patch, before: find(s.before), after: find(s.after), final: find(s.final)}
}

// counterpart returns the item of a list that an item of a patch names.
func counterpart(list, item *trace.Node) *trace.Node {
	return list.Item(slices.IndexFunc(list.Items(), func(other *trace.Node) bool { return trace.SameItem(other, item) }))
}

// directive returns the value of the $patch that governs the site: a field of a map, or an item of its own in a list.
func (s site) directive() *trace.Node {
	for _, item := range s.patch.Items() {
		if len(item.Fields()) == 1 && item.Get(directiveKey) != nil {
			return item.Get(directiveKey)
		}
	}
	return s.patch.Get(directiveKey)
}

// replacedOnPurpose reports whether the patch asked to replace or delete the site, and kustomize did so.
func (s site) replacedOnPurpose() bool {
	directive := s.directive().Text()
	leaked := site{patch: s.after}.directive() != nil
	return (directive == "replace" || directive == "delete") && !leaked
}

// key returns the key that the site stands under. For a list's item, that is the list's.
func (s site) key() string {
	for _, segment := range slices.Backward(s.path) {
		if !segment.Item {
			return segment.Key
		}
	}
	return ""
}

func (s site) String() string { return s.path.String() + " of " + s.change.Before.Ref().String() }
