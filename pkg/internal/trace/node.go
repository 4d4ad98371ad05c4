package trace

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// Kind is the JSON type of a value.
type Kind uint8

// The kinds of values.
const (
	Null Kind = iota
	String
	Number
	Bool
	Map
	List
)

// Node is a value with the place that it came from. It never changes, so versions of an object share their equal parts.
// A nil Node is an absent value, and all methods accept it.
type Node struct {
	Kind Kind
	// Secret is true for a Secret's value, and for a copy of one.
	Secret bool
	// WasNull is true for text that kustomize made of a null.
	WasNull bool
	// TextLine is the line on which the text of a block or a file starts, and 0 for any other value.
	TextLine int32
	// At is the place of the field's key, or of the list's item.
	At manifest.Position
	// Key is the field's name, for a value in a map.
	Key string
	// Value is a scalar as it comes out.
	Value string
	// Children are the fields of a map, repeated keys included, or the items of a list.
	Children []*Node

	// typed is rare, and as a pointer it keeps a node within 96 bytes. A large render holds millions of them.
	typed *string
}

// Typed returns how a scalar was written, if YAML's typing made something else of it.
func (n *Node) Typed() string {
	if n == nil || n.typed == nil {
		return ""
	}
	return *n.typed
}

// SetTyped sets what [Node.Typed] returns, on a node that is being made.
func (n *Node) SetTyped(text string) {
	if n.typed = nil; text != "" {
		n.typed = new(text)
	}
}

// Is reports whether the node is present and of that kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// IsSet reports whether the node is present and not null.
func (n *Node) IsSet() bool { return n != nil && n.Kind != Null }

// IsCollection reports whether the node is a map or a list.
func (n *Node) IsCollection() bool { return n.Is(Map) || n.Is(List) }

// Fields returns the fields of a map.
func (n *Node) Fields() []*Node { return n.childrenOf(Map) }

// Items returns the items of a list.
func (n *Node) Items() []*Node { return n.childrenOf(List) }

func (n *Node) childrenOf(kind Kind) []*Node {
	if !n.Is(kind) {
		return nil
	}
	return n.Children
}

// Get returns the value that the keys lead to. Of a repeated key it takes the first, as a merge does.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		fields := n.Fields()
		i := slices.IndexFunc(fields, func(field *Node) bool { return field.Key == key })
		if i < 0 {
			return nil
		}
		n = fields[i]
	}
	return n
}

// Setting returns a field as a kustomization's is read: in any case, and the last of a repeated key.
func (n *Node) Setting(key string) *Node {
	for _, field := range slices.Backward(n.Fields()) {
		if strings.EqualFold(field.Key, key) {
			return field
		}
	}
	return nil
}

// Item returns a list's item, or nil if there is none at the index.
func (n *Node) Item(index int) *Node {
	if items := n.Items(); index >= 0 && index < len(items) {
		return items[index]
	}
	return nil
}

// Named returns the first item of a list that has the name.
func (n *Node) Named(name string) *Node {
	return n.Item(slices.IndexFunc(n.Items(), func(item *Node) bool { return name != "" && item.Name() == name }))
}

// Name returns the name of a list's item, or "".
func (n *Node) Name() string { return n.Get("name").Text() }

// Text returns a scalar's value, or "". Use [Node.String] for what is shown.
func (n *Node) Text() string {
	if !n.IsSet() {
		return ""
	}
	return n.Value
}

// String returns the value on one line, with a Secret's values masked.
func (n *Node) String() string {
	switch {
	case !n.IsSet():
		return "null"
	case n.IsCollection():
		return n.collectionString()
	case n.Secret:
		return manifest.Mask
	case n.Kind == String:
		return strconv.Quote(n.Value)
	}
	return n.Value
}

func (n *Node) collectionString() string {
	parts := make([]string, len(n.Children))
	for i, child := range n.Children {
		if parts[i] = child.String(); n.Kind == Map {
			parts[i] = child.Key + ": " + parts[i]
		}
	}
	if n.Kind == Map {
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

// BytesPerValue is how much text counts as one value against a limit.
const BytesPerValue = 100

// Size returns how many values the node counts as, without its children.
func (n *Node) Size() int { return 1 + (len(n.Key)+len(n.Value))/BytesPerValue }

// HoldsSecret reports whether the value is a Secret's, or has one in it.
func (n *Node) HoldsSecret() bool {
	return n != nil && (n.Secret || slices.ContainsFunc(n.Children, (*Node).HoldsSecret))
}

// PositionOf returns the place of the byte at an offset in a scalar's value.
func (n *Node) PositionOf(offset int) manifest.Position {
	if n.TextLine == 0 {
		return n.At
	}
	return manifest.Position{File: n.At.File, Line: int(n.TextLine) + strings.Count(n.Value[:offset], "\n")}
}

// Equal reports whether two values mean the same. The order of fields does not count, and null is as good as absent.
func Equal(a, b *Node) bool {
	switch {
	case a == b || !a.IsSet() && !b.IsSet():
		return true
	case !a.IsSet() || !b.IsSet() || a.Kind != b.Kind:
		return false
	case a.Kind == List:
		return slices.EqualFunc(a.Children, b.Children, Equal)
	case a.Kind == Map:
		for was, is := range pairFields(a, b) {
			if !Equal(was, is) {
				return false
			}
		}
		return true
	}
	return a.Value == b.Value
}

// Walk calls visit for the node and all below it, with the nodes above each, the root first.
// It does not enter a node for which visit returns false.
func (n *Node) Walk(visit func(node *Node, above Trail) bool) {
	const usualDepth = 16
	if n != nil {
		n.walk(make(Trail, 0, usualDepth), visit)
	}
}

func (n *Node) walk(above Trail, visit func(*Node, Trail) bool) {
	if !visit(n, above) || len(n.Children) == 0 {
		return
	}
	above = append(above, n)
	for _, child := range n.Children {
		child.walk(above, visit)
	}
}

// Trail is the way from a root down to a node's parent. It is valid only during the visit.
type Trail []*Node

// Up returns the parent for 1, its parent for 2, and so on; nil above the root.
func (t Trail) Up(levels int) *Node {
	if levels > len(t) {
		return nil
	}
	return t[len(t)-levels]
}

// KeyOf returns the key that the node stands under. For a list's item, that is the list's.
func (t Trail) KeyOf(node *Node) string {
	if t.Up(1).Is(List) {
		return t.Up(1).Key
	}
	return node.Key
}

// PathOf returns the path from the root to the node.
func (t Trail) PathOf(node *Node) Path {
	path := make(Path, len(t))
	for i, parent := range slices.Backward(t) {
		if path[i] = (Segment{Key: node.Key}); parent.Kind == List {
			path[i] = ItemSegment(node, slices.Index(parent.Children, node))
		}
		node = parent
	}
	return path
}
