package trace

import (
	"cmp"
	"iter"
	"slices"
)

// Operation is one operation of a JSON patch, and the object as the operations before it left it.
type Operation struct {
	// Text is the operation as it is written.
	Text *Node
	Op   string
	Path []string
	// Value is what the operation writes, if anything. For a copy from a place that cannot be found, it is the whole object.
	Value  *Node
	Object *Node
}

// Operations follows a JSON patch through an object, so that each path means what it meant to kustomize.
func Operations(patch, object *Node) iter.Seq[Operation] {
	return func(yield func(Operation) bool) {
		for _, text := range patch.Items() {
			o := Operation{Text: text, Op: text.Get("op").Text(), Path: SplitPointer(text.Get("path").Text()), Object: object}
			switch from := SplitPointer(text.Get("from").Text()); o.Op {
			case "add", "replace":
				o.Value = text.Get("value")
			case "copy":
				o.Value = cmp.Or(object.Follow(from...), object)
			case "move":
				o.Value, object = object.Follow(from...), object.with(from, nil, false)
			}
			if !yield(o) {
				return
			}
			if o.Value != nil || o.Op == "remove" {
				object = object.with(o.Path, o.Value, o.Op != "remove" && o.Op != "replace")
			}
		}
	}
}

// with returns a version that has a value at a path, or for nil has none. In a list, insert keeps the item that is there.
func (n *Node) with(path []string, value *Node, insert bool) *Node {
	if len(path) == 0 || !n.IsCollection() {
		return n
	}
	changed := *n
	changed.Children = slices.Clone(n.Children)
	index := slices.Index(n.Children, n.Follow(path[0]))
	switch {
	case len(path) > 1:
		// An index that cannot be found may count from the end.
		if index < 0 {
			return n.with([]string{"-"}, value, true)
		}
		changed.Children[index] = n.Children[index].with(path[1:], value, insert)
		return &changed
	case index < 0:
		index = len(n.Children)
	case !insert || n.Kind == Map:
		changed.Children = slices.Delete(changed.Children, index, index+1)
	}
	if value != nil {
		added := *value
		added.Key = path[0]
		changed.Children = slices.Insert(changed.Children, index, &added)
	}
	return &changed
}
