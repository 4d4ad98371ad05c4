package lint

import (
	"slices"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// listItemsDropped finds lists that a merge patch replaced whole, so that items of the object vanished.
func listItemsDropped(c *checker) {
	c.walkMerges(func(s site) bool {
		if s.replacedOnPurpose() {
			return false
		}
		// A merged list keeps its place in the object; a replaced one has the patch's.
		if !s.after.Is(trace.List) || s.after.At != s.patch.At {
			return true
		}
		dropped := droppedItems(s.before.Items(), s.after.Items())
		if len(dropped) > 0 {
			c.report(s.patch.At, "repeat the items that should stay, or add to the list with a JSON patch",
				"%s is replaced, not merged, and loses %s", s, some(dropped))
		}
		return len(dropped) == 0
	})
}

// droppedItems returns the items that are neither restated nor edited.
func droppedItems(before, after []*trace.Node) []string {
	kept, taken := make([]bool, len(before)), make([]bool, len(after))
	pair := func(same func(i, j int) bool) {
		for i := range before {
			for j := 0; !kept[i] && j < len(after); j++ {
				if !taken[j] && same(i, j) {
					kept[i], taken[j] = true, true
				}
			}
		}
	}
	pair(func(i, j int) bool { return trace.Equal(before[i], after[j]) })
	pair(func(i, j int) bool { return isEdit(before[i], after[j]) })
	// The value after a flag or a command that stayed is edited, whatever it becomes.
	pair(func(i, j int) bool {
		return i > 0 && j > 0 && isOperand(before[i]) && isOperand(after[j]) && trace.Equal(before[i-1], after[j-1]) &&
			(isFlag(before[i-1]) || before[i].Kind == trace.Number || isNumber(before[i].Value) && isNumber(after[j].Value))
	})
	var dropped []string
	for i, item := range before {
		if !kept[i] {
			dropped = append(dropped, brief(item))
		}
	}
	return dropped
}

func isFlag(item *trace.Node) bool    { return strings.HasPrefix(item.Text(), "-") }
func isOperand(item *trace.Node) bool { return !item.IsCollection() && !isFlag(item) }
func isNumber(text string) bool       { return strings.Trim(text, "0123456789.") == "" }

func isEdit(was, is *trace.Node) bool {
	if was.IsCollection() || is.IsCollection() {
		return isEditedMap(was, is)
	}
	wasName, _, wasSet := strings.Cut(was.Text(), "=")
	isName, _, isSet := strings.Cut(is.Text(), "=")
	if isFlag(was) || isFlag(is) || wasSet && isSet {
		return wasName == isName
	}
	return mostlyAlike(was.Text(), is.Text())
}

// mostlyAlike reports whether what two texts start and end with covers more than half of the longer.
func mostlyAlike(a, b string) bool {
	shorter, start, end := min(len(a), len(b)), 0, 0
	for start < shorter && a[start] == b[start] {
		start++
	}
	for start+end < shorter && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return 2*(start+end) > max(len(a), len(b))
}

// isEditedMap goes by the field that identifies the items. Without one, half of the values must have stayed.
func isEditedMap(was, is *trace.Node) bool {
	if key := trace.ItemKey(was, is); key != "" && key != "port" {
		return trace.SameItem(was, is)
	}
	if slices.ContainsFunc([]string{"host", "path", "port", "configMapRef", "secretRef"}, func(key string) bool {
		return was.Get(key) != nil && (trace.Equal(was.Get(key), is.Get(key)) || trace.SameItem(was.Get(key), is.Get(key)))
	}) {
		return true
	}
	stayed, all := 0, 0
	was.Walk(func(node *trace.Node, above trace.Trail) bool {
		if len(node.Children) == 0 {
			if all++; trace.Equal(node, above.PathOf(node).Find(is)) {
				stayed++
			}
		}
		return true
	})
	return 2*stayed >= all && was.Get("configMapRef") == nil && was.Get("secretRef") == nil
}
