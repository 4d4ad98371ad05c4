package trace

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// SecretFields returns the paths of the secret values in the object whose root this is. It leaves out the object's
// identity, which cannot be hidden, and kubectl's annotation, which is never shipped.
func (n *Node) SecretFields() (fields manifest.FieldPaths) {
	for _, field := range n.Fields() {
		if field.Key != "apiVersion" && field.Key != "kind" && field.Key != "metadata" {
			fields = append(fields, field.secretFields([]string{field.Key})...)
		}
	}
	for _, key := range []string{"labels", "annotations"} {
		for _, field := range n.Get("metadata", key).Fields() {
			if field.Key != corev1.LastAppliedConfigAnnotation {
				fields = append(fields, field.secretFields([]string{"metadata", key, field.Key})...)
			}
		}
	}
	return fields
}

// secretFields gives one path for a map or list that holds nothing but secret values.
func (n *Node) secretFields(path []string) (fields manifest.FieldPaths) {
	switch {
	case !n.HoldsSecret():
		return nil
	case len(n.Children) != 1 && !n.holdsPublic():
		return manifest.FieldPaths{slices.Clone(path)}
	}
	for i, child := range n.Children {
		step := child.Key
		if n.Kind == List {
			step = manifest.ItemStep(ItemSegment(child, i).Name, i)
		}
		fields = append(fields, child.secretFields(append(path, step))...)
	}
	return fields
}

func (n *Node) holdsPublic() bool {
	return !n.IsCollection() && !n.Secret || slices.ContainsFunc(n.Children, (*Node).holdsPublic)
}

// SecretValues returns the secret scalars in a value.
func (n *Node) SecretValues() (values []string) {
	n.Walk(func(node *Node, _ Trail) bool {
		if node.Secret && !node.IsCollection() {
			values = append(values, node.Value)
		}
		return true
	})
	return values
}
