package yamldoc

import (
	"cmp"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// Unprintable explains why an object cannot be turned into JSON, which the library does without naming a line.
func Unprintable(object *yaml.RNode, root *trace.Node) *Error {
	name := root.Ref().String()
	failure := &Error{At: root.At, Cause: name + " has a key or a value that JSON cannot hold", Fix: "look for a tag or a control character"}
	visitBoth(object.YNode(), root, func(node *yaml.Node, snapshot *trace.Node) {
		if _, ok := evident(node); !ok && node.Kind == yaml.ScalarNode {
			if _, err := scalarJSON(node); err != nil {
				failure.At, failure.Cause = snapshot.At, "this puts text into a number, a boolean or a null of "+name
				failure.Fix = "put the field's value in quotes, also where it is only a placeholder"
			}
		}
		for _, repeated := range snapshot.RepeatedFields() {
			failure.At, failure.Cause, failure.Fix = repeated.At, name+" has a key twice", "keep one of the two"
		}
		for i := 0; node.Kind == yaml.MappingNode && node != object.YNode() && i < len(node.Content); i += 2 {
			if key := node.Content[i]; key.ShortTag() != yaml.NodeTagString {
				failure.At, failure.Cause = cmp.Or(snapshot.Get(key.Value), snapshot).At, name+" has a key that is not text"
				failure.Fix = "put the key in quotes, or the value if it starts with {{"
			}
		}
	})
	return failure
}

// visitBoth visits each value that has a snapshot, with that.
func visitBoth(node *yaml.Node, snapshot *trace.Node, visit func(*yaml.Node, *trace.Node)) {
	if snapshot == nil {
		return
	}
	visit(node, snapshot)
	fields := trace.NewFieldFinder(snapshot)
	for i, child := range node.Content {
		if node.Kind == yaml.SequenceNode {
			visitBoth(child, snapshot.Item(i), visit)
		} else if i%2 == 1 {
			visitBoth(child, fields.Find(node.Content[i-1].Value, i/2), visit)
		}
	}
}
