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
	if s.patch.Is(trace.List) {
		before, after, final := trace.NewItemFinder(s.before), trace.NewItemFinder(s.after), trace.NewItemFinder(s.final)
		for i, item := range s.patch.Items() {
			s.down(trace.ItemSegment(item, i), item, before.Find(item), after.Find(item), final.Find(item)).walk(visit)
		}
		return
	}
	patch, before := trace.NewFieldFinder(s.patch), trace.NewFieldFinder(s.before)
	after, final := trace.NewFieldFinder(s.after), trace.NewFieldFinder(s.final)
	for _, field := range s.patch.Fields() {
		// A merge reads only the first of a repeated key.
		if key := field.Key; field.IsCollection() && patch.Find(key, 0) == field {
			s.down(trace.Segment{Key: key}, field, before.Find(key, 0), after.Find(key, 0), final.Find(key, 0)).walk(visit)
		}
	}
}

func (s site) down(segment trace.Segment, patch, before, after, final *trace.Node) site {
	return site{change: s.change, path: s.path.Join(segment), patch: patch, before: before, after: after, final: final}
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
