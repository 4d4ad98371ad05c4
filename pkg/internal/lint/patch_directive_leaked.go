package lint

import (
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// patchDirectiveLeaked finds directives of merge patches that came out as fields.
func patchDirectiveLeaked(c *checker) {
	c.walkOutput(func(object *trace.Object, node *trace.Node, above trace.Trail) {
		if !isDirective(node.Key) {
			return
		}
		fix := "kustomize knows only $patch: remove this, and set each field that should go to null"
		if node.Key == directiveKey {
			fix = "remove it: it works only in a merge patch, on a map or on a list that has a merge key"
		}
		c.report(node.At, fix, "%s has no effect, and comes out as %s of %s", node.Key, above.PathOf(node), object.Root.Ref())
	})
}

func isDirective(key string) bool {
	return strings.HasPrefix(key, "$") && (key == directiveKey || key == "$retainKeys" ||
		strings.HasPrefix(key, "$setElementOrder/") || strings.HasPrefix(key, "$deleteFromPrimitiveList/"))
}
