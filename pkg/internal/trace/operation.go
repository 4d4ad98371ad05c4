package trace

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
)

// Operation is one operation of a JSON patch, and the object as the operations before it left it.
type Operation struct {
	// Text is the operation as it is written.
	Text *Node
	Op   string
	Path []string
	// Value is what the operation writes, if anything. For a copy from a place that cannot be found, it is the whole object.
	Value *Node
	// Object is valid only until the next operation.
	Object *Node
}

// Operations follows a JSON patch through an object, so that each path means what it meant to kustomize.
func Operations(patch, object *Node) iter.Seq[Operation] {
	return func(yield func(Operation) bool) {
		own := drafts{}
		for _, text := range patch.Items() {
			o := Operation{Text: text, Op: text.Get("op").Text(), Path: SplitPointer(text.Get("path").Text()), Object: object}
			from := SplitPointer(text.Get("from").Text())
			switch o.Op {
			case "add", "replace":
				o.Value = text.Get("value")
			case "copy":
				o.Value = cmp.Or(object.Follow(from...), object)
				clear(own) // Two places share them from now on.
			case "move":
				o.Value = object.Follow(from...)
			}
			if !yield(o) {
				return
			}
			if o.Op == "move" {
				object = own.with(object, from, nil, false)
			}
			if o.Value != nil || o.Op == "remove" {
				object = own.with(object, o.Path, o.Value, o.Op != "remove" && o.Op != "replace")
			}
		}
	}
}

// drafts are the copies that have been made on the way. No snapshot has them, so they may change in place.
// Each has the index of its fields by key.
type drafts map[*Node]map[string]int

// with returns a version that has a value at a path, or for nil has none. In a list, insert keeps the item that is there.
func (d drafts) with(n *Node, path []string, value *Node, insert bool) *Node {
	if len(path) == 0 || !n.IsCollection() {
		return n
	}
	n = d.of(n)
	index := d.indexAt(n, path[0])
	if len(path) > 1 {
		// An index that cannot be found may count from the end.
		if index < 0 {
			return d.with(n, []string{"-"}, value, true)
		}
		n.Children[index] = d.with(n.Children[index], path[1:], value, insert)
		return n
	}
	var added []*Node
	if value != nil {
		named := *value
		named.Key, added = path[0], []*Node{&named}
	}
	switch last := len(n.Children) - 1; {
	case index < 0:
		if n.Children = append(n.Children, added...); value != nil && n.Kind == Map {
			d[n][path[0]] = last + 1
		}
	case n.Kind == Map && value == nil:
		// The order of fields does not count, so the last one fills the gap.
		d[n][n.Children[last].Key], n.Children[index] = index, n.Children[last]
		n.Children = n.Children[:last]
		delete(d[n], path[0])
	case n.Kind == List && insert:
		n.Children = slices.Insert(n.Children, index, added...)
	default:
		n.Children = slices.Replace(n.Children, index, index+1, added...)
	}
	return n
}

// of returns the node if it is a draft, and else a new draft of it.
func (d drafts) of(n *Node) *Node {
	if d[n] != nil {
		return n
	}
	draft := *n
	draft.Children, d[&draft] = slices.Clone(n.Children), map[string]int{}
	for i, field := range slices.Backward(n.Fields()) {
		d[&draft][field.Key] = i
	}
	return &draft
}

// indexAt returns the index of the child that a step of a JSON pointer leads to, or -1.
func (d drafts) indexAt(draft *Node, step string) int {
	if index, err := strconv.Atoi(step); err == nil && draft.Item(index) != nil {
		return index
	} else if index, found := d[draft][step]; found {
		return index
	}
	return -1
}
