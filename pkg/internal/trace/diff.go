package trace

import (
	"cmp"
	"iter"
	"slices"
)

// Difference is one value that two versions of an object do not share. It is a scalar or an empty collection,
// or a list whose items changed places.
type Difference struct {
	Path          Path
	Before, After *Node
}

// Diff returns the values that differ between two versions. Either may be nil.
// A value that was written again counts too, though it may be [Equal] to the one before.
func Diff(before, after *Node) []Difference {
	return diff(nil, nil, before, after)
}

func diff(found []Difference, path Path, before, after *Node) []Difference {
	switch {
	case before == after:
		return found
	case isLeaf(before) && isLeaf(after):
		return append(found, Difference{Path: path, Before: before, After: after})
	case before != nil && after != nil && before.Kind != after.Kind:
		return diff(diff(found, path, before, nil), path, nil, after)
	case before.Is(List) || after.Is(List):
		return diffItems(found, path, before, after)
	}
	for was, is := range pairFields(before, after) {
		if was != is {
			found = diff(found, path.Join(Segment{Key: cmp.Or(is, was).Key}), was, is)
		}
	}
	return found
}

func isLeaf(n *Node) bool { return n == nil || len(n.Children) == 0 }

func diffItems(found []Difference, path Path, before, after *Node) []Difference {
	origins := PairItems(before.Items(), after.Items())
	kept := make([]bool, len(before.Items()))
	last, moved := -1, false
	for i, origin := range origins {
		if origin >= 0 {
			kept[origin], moved, last = true, moved || origin < last, origin
		}
		found = diff(found, path.Join(ItemSegment(after.Item(i), i)), before.Item(origin), after.Item(i))
	}
	for i, item := range before.Items() {
		if !kept[i] {
			found = diff(found, path.Join(ItemSegment(item, i)), item, nil)
		}
	}
	if moved {
		found = append(found, Difference{Path: path, Before: before, After: after})
	}
	return found
}

// pairFields yields the two values of each key that either map has.
func pairFields(a, b *Node) iter.Seq2[*Node, *Node] {
	return func(yield func(*Node, *Node) bool) {
		inA, inB := NewFieldFinder(a), NewFieldFinder(b)
		for i, field := range b.Fields() {
			if !yield(inA.Find(field.Key, i), field) {
				return
			}
		}
		for i, field := range a.Fields() {
			if inB.Find(field.Key, i) == nil && !yield(field, nil) {
				return
			}
		}
	}
}

// FieldFinder looks up many fields of one map, in a time that does not grow with the map.
type FieldFinder struct {
	node  *Node
	index map[string]*Node
}

// NewFieldFinder returns a finder for a map's fields.
func NewFieldFinder(node *Node) FieldFinder { return FieldFinder{node: node} }

// Find returns the field with the key, which is likely to stand at the index, or nil.
func (f *FieldFinder) Find(key string, likely int) *Node {
	const small = 16
	fields := f.node.Fields()
	if likely < len(fields) && fields[likely].Key == key {
		return fields[likely]
	}
	if len(fields) <= small {
		return f.node.Get(key)
	}
	if f.index == nil {
		f.index = make(map[string]*Node, len(fields))
		for _, field := range slices.Backward(fields) {
			f.index[field.Key] = field
		}
	}
	return f.index[key]
}

// RepeatedFields returns the fields of a map whose key an earlier field has.
func (n *Node) RepeatedFields() []*Node {
	var repeated []*Node
	finder := NewFieldFinder(n)
	for _, field := range n.Fields() {
		if finder.Find(field.Key, 0) != field {
			repeated = append(repeated, field)
		}
	}
	return repeated
}
