package render

import (
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// reached is what field specs lead to in a snapshot. It tells cheaply which objects a filter would leave alone.
type reached struct {
	texts []string
	// irregular is true when a filter may change or refuse the object, whatever the texts are.
	irregular bool
}

func (r *reached) follow(node *trace.Node, path []string) {
	switch {
	case node == nil:
	case len(path) == 0:
		r.irregular = r.irregular || !node.Is(trace.String)
		r.texts = append(r.texts, node.Text())
	case node.Is(trace.List):
		for _, item := range node.Items() {
			r.follow(item, path)
		}
	case node.Is(trace.Map):
		// An empty key or a number is no field's name to the library.
		r.irregular = r.irregular || strings.Trim(path[0], "0123456789[]-*") == "" || path[0][0] == '['
		r.follow(node.Get(strings.TrimSuffix(path[0], "[]")), path[1:])
	default:
		r.irregular = true
	}
}

// splitSpecPath splits a field spec's path at each slash that no backslash escapes.
func splitSpecPath(path string) []string {
	const escaped = "\x00"
	keys := strings.Split(strings.ReplaceAll(strings.TrimPrefix(path, "/"), `\/`, escaped), "/")
	for i, key := range keys {
		keys[i] = strings.ReplaceAll(key, escaped, "/")
	}
	return keys
}
