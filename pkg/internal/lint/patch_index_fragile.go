package lint

import (
	"slices"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// patchIndexFragile finds JSON operations that would hit another item if a list of named items changed its order.
func patchIndexFragile(c *checker) {
	for change := range c.patchChanges(trace.JSONPatch) {
		var tested [][]string
		for operation := range trace.Operations(change.Patch, change.Before) {
			switch operation.Op {
			case "test":
				tested = append(tested, operation.Path)
			case "replace", "remove":
				c.checkIndexes(operation.Text, operation.Path, operation.Object, tested)
			}
		}
	}
}

func (c *checker) checkIndexes(operation *trace.Node, path []string, object *trace.Node, tested [][]string) {
	for i := range path {
		items, item := object.Follow(path[:i]...).Items(), object.Follow(path[:i+1]...)
		if len(items) < 2 || item.Name() == "" {
			continue
		}
		// A test of the item, of a part of it or of the whole list guards it.
		guarded := slices.ContainsFunc(tested, func(test []string) bool {
			shared := min(len(test), i+1)
			return slices.Equal(test[:shared], path[:shared])
		})
		if guarded || slices.ContainsFunc(items, func(other *trace.Node) bool { return other.Name() == "" }) {
			continue
		}
		pointer := strings.Join(strings.Split(operation.Get("path").Text(), "/")[:i+2], "/")
		c.report(operation.At, "use a merge patch, or put this first: {op: test, path: "+pointer+"/name, value: "+item.Get("name").String()+"}",
			"%s is now %s, one of %d named items in %s, and will be another if their order changes", pointer, item.Get("name"), len(items), object.Ref())
	}
}
