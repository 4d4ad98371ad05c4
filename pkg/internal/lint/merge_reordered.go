package lint

import (
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// mergeReordered finds where it matters that a merge puts the patch's items first.
func mergeReordered(c *checker) {
	c.walkMerges(func(s site) bool {
		if s.replacedOnPurpose() {
			return false
		}
		if s.key() != "env" && s.key() != "initContainers" {
			return true
		}
		for _, item := range s.patch.Items() {
			for _, other := range s.before.Items() {
				name, passed := item.Name(), other.Name()
				switch {
				case !isAhead(s.after, name, passed) || !isAhead(s.final, name, passed):
				case s.key() == "initContainers" && isAhead(s.before, passed, name):
					c.report(item.At, "list all init containers in the patch, by name and in their order",
						"the merge moves %s ahead of %s in %s, so it runs first", name, passed, s)
				case s.key() == "env" && uses(s.final.Named(name), passed) && (!isAhead(s.before, name, passed) || !uses(s.before.Named(name), passed)):
					c.report(item.At, "list '- name: "+passed+"' before it in the patch",
						"the merge puts %s ahead of %s in %s, so $(%s) is not expanded", name, passed, s, passed)
				}
			}
		}
		return true
	})
}

func isAhead(list *trace.Node, first, second string) bool {
	i := list.IndexOf(first)
	return i >= 0 && i < list.IndexOf(second)
}

// uses reports whether an env entry refers to another. Two dollars stand for one that starts no reference.
func uses(entry *trace.Node, name string) bool {
	return strings.Contains(strings.ReplaceAll(entry.Get("value").Text(), "$$", ""), "$("+name+")")
}
