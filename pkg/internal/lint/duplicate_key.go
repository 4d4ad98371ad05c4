package lint

import "github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"

// duplicateKey finds maps that have a key twice.
func duplicateKey(c *checker) {
	for _, file := range c.Files {
		outcome := "only the last counts"
		switch file.Role {
		case trace.Resources:
			outcome = "a map may have it only once"
		case trace.MergePatch:
			outcome = "only the first counts"
		default:
		}
		for _, document := range file.Documents {
			document.Walk(func(node *trace.Node, _ trace.Trail) bool {
				for _, field := range node.RepeatedFields() {
					c.report(field.At, "join the two under one key; between two objects, put a line with ---",
						"%s is given already at line %d, and %s", field.Key, node.Get(field.Key).At.Line, outcome)
				}
				return true
			})
		}
	}
}
