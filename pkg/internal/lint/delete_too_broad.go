package lint

import (
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// deleteTooBroad finds a '$patch: delete' that removes more than it names.
func deleteTooBroad(c *checker) {
	for _, step := range c.Steps {
		if step.Patch != nil && len(step.Patch.Documents) == 1 {
			c.checkDeletedObjects(step)
		}
	}
	c.walkMerges(func(s site) bool {
		directive := s.directive()
		if directive.Text() != "delete" || !s.replacedOnPurpose() {
			return true
		}
		if hasOtherContent(s) && !restates(s.patch, s.before) {
			whole := s.String()
			if len(s.path) == 0 {
				whole = s.change.Before.Ref().String()
			}
			c.report(directive.At, "indent it as a field of the item that should go; to remove a key, set it to null",
				"this directive deletes all of %s, not only the fields next to it", whole)
		}
		return false
	})
}

// checkDeletedObjects finds a patch that names one object, while its target takes others too.
func (c *checker) checkDeletedObjects(step *trace.Step) {
	var named, others []string
	for _, change := range step.Changes {
		if change.After != nil || step.Patch.Documents[0] != change.Patch {
			return
		}
		ref, wanted := change.Before.Ref(), change.Patch.Ref()
		if ref.Kind == wanted.Kind && slices.Contains(change.Object.Names(), wanted.Name) &&
			(wanted.Namespace == "" || slices.Contains(change.Object.Namespaces(), wanted.Namespace)) {
			named = append(named, ref.String())
		} else {
			others = append(others, ref.String())
		}
	}
	if len(named) > 0 && len(others) > 0 {
		c.report(step.At, "drop the target, or give it the name: with a target, the patch's own name is ignored",
			"the patch names %s, but its target deletes %s too", named[0], some(others))
	}
}

// hasOtherContent reports whether the directive stands beside something that does more than name what goes.
func hasOtherContent(s site) bool {
	if s.patch.Is(trace.List) {
		return len(s.patch.Items()) > 1
	}
	inList := len(s.path) > 0 && s.path[len(s.path)-1].Item
	return slices.ContainsFunc(s.patch.Fields(), func(field *trace.Node) bool {
		switch {
		case field.Key == directiveKey:
			return false
		case len(s.path) == 0 && field.Key == "metadata":
			return slices.ContainsFunc(field.Fields(), func(part *trace.Node) bool { return len(part.Children) > 0 })
		case len(s.path) == 0 || inList:
			return len(field.Children) > 0
		}
		return true
	})
}

// restates reports whether the patch spells out each part of what it deletes.
func restates(patch, deleted *trace.Node) bool {
	if deleted.Is(trace.List) {
		was, is := deleted.Items(), patch.Items()
		items := trace.NewPairing(was, is)
		items.MatchEqual()
		items.Match(trace.Identifiers, func(i, j int) bool { return trace.SameItem(was[i], is[j]) })
		return !slices.Contains(items.Kept, false)
	}
	fields := trace.NewFieldFinder(patch)
	return !slices.ContainsFunc(deleted.Children, func(part *trace.Node) bool {
		restated := fields.Find(part.Key, 0)
		return part.IsSet() && restated == nil || part.Key != "metadata" && part.IsCollection() && !restates(restated, part)
	})
}
