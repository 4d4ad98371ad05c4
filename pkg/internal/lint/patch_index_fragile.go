package lint

import (
	"slices"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// patchIndexFragile finds JSON operations that would hit another item if a list of named items changed its order.
func patchIndexFragile(c *checker) {
	for change := range c.patchChanges(trace.JSONPatch) {
		object := change.Before
		var tested [][]string
		for _, operation := range change.Patch.Items() {
			op, path := operation.Get("op").Text(), trace.SplitPointer(operation.Get("path").Text())
			switch op {
			case "test":
				tested = append(tested, path)
			case "replace", "remove":
				c.checkIndexes(operation, path, object, tested)
			}
			object = afterOperation(object, op, path, operation.Get("value"))
		}
	}
}

func (c *checker) checkIndexes(operation *trace.Node, path []string, object *trace.Node, tested [][]string) {
	for i := range path {
		items, item := object.Follow(path[:i]...).Items(), object.Follow(path[:i+1]...)
		// A test of the item, of a part of it or of the whole list guards it.
		guarded := slices.ContainsFunc(tested, func(test []string) bool {
			shared := min(len(test), i+1)
			return slices.Equal(test[:shared], path[:shared])
		})
		if len(items) < 2 || item == nil || guarded || slices.ContainsFunc(items, func(other *trace.Node) bool { return other.Name() == "" }) {
			continue
		}
		pointer := strings.Join(strings.Split(operation.Get("path").Text(), "/")[:i+2], "/")
		c.report(operation.At, "use a merge patch, or put this first: {op: test, path: "+pointer+"/name, value: "+item.Get("name").String()+"}",
			"%s is now %s, one of %d named items in %s, and will be another if their order changes", pointer, item.Get("name"), len(items), object.Ref())
	}
}

// afterOperation returns a value as an add, replace or remove leaves it, so that later indexes mean the right items.
func afterOperation(node *trace.Node, op string, path []string, value *trace.Node) *trace.Node {
	if len(path) == 0 || !node.IsCollection() || op != "remove" && (value == nil || op == "test") {
		return node
	}
	changed := *node
	changed.Children = slices.Clone(node.Children)
	index := slices.Index(node.Children, node.Follow(path[0]))
	switch {
	case index < 0:
		index = len(node.Children)
	case len(path) > 1:
		changed.Children[index] = afterOperation(node.Children[index], op, path[1:], value)
	case op != "add" || node.Is(trace.Map):
		changed.Children = slices.Delete(changed.Children, index, index+1)
	}
	if op != "remove" && len(path) == 1 {
		added := *value
		added.Key = path[0]
		changed.Children = slices.Insert(changed.Children, index, &added)
	}
	return &changed
}
