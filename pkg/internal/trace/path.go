package trace

import (
	"strconv"
	"strings"
)

// Segment is one step down: to a map's field, or to a list's item.
type Segment struct {
	Key string
	// Item is true for a step into a list. It goes by Name if there is one, else by Index.
	Item  bool
	Index int
	Name  string
}

// ItemSegment returns the step to a list's item.
func ItemSegment(item *Node, index int) Segment {
	segment := Segment{Item: true, Index: index}
	if name := item.Get("name"); name != nil && !name.Secret {
		segment.Name = name.Text()
	}
	return segment
}

// Path leads from an object's root to a value.
type Path []Segment

// Join returns a new path, one step longer.
func (p Path) Join(segment Segment) Path { return append(p[:len(p):len(p)], segment) }

// Find returns the value at the path, or nil.
func (p Path) Find(node *Node) *Node {
	for _, segment := range p {
		switch {
		case !segment.Item:
			node = node.Get(segment.Key)
		case segment.Name == "" || node.Item(segment.Index).Name() == segment.Name:
			node = node.Item(segment.Index)
		default:
			node = node.Named(segment.Name)
		}
	}
	return node
}

// String spells the path as in spec.containers[name=app].args[0] or metadata.labels["app.kubernetes.io/name"].
func (p Path) String() string {
	var text strings.Builder
	for i, segment := range p {
		switch {
		case segment.Name != "":
			text.WriteString("[name=" + segment.Name + "]")
		case segment.Item:
			text.WriteString("[" + strconv.Itoa(segment.Index) + "]")
		case segment.Key == "" || strings.ContainsAny(segment.Key, `.[]" `):
			text.WriteString("[" + strconv.Quote(segment.Key) + "]")
		case i > 0:
			text.WriteString("." + segment.Key)
		default:
			text.WriteString(segment.Key)
		}
	}
	return text.String()
}

// SplitPointer returns the steps of a JSON pointer.
func SplitPointer(pointer string) []string {
	tokens := strings.Split(pointer, "/")[1:]
	for i, token := range tokens {
		tokens[i] = strings.ReplaceAll(strings.ReplaceAll(token, "~1", "/"), "~0", "~")
	}
	return tokens
}

// Follow returns the value that the steps of a JSON pointer lead to, or nil.
func (n *Node) Follow(tokens ...string) *Node {
	for _, token := range tokens {
		if index, err := strconv.Atoi(token); err == nil && n.Is(List) {
			n = n.Item(index)
		} else {
			n = n.Get(token)
		}
	}
	return n
}
