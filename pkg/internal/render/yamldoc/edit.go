package yamldoc

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// Edit says where the values came from that a step wrote.
type Edit struct {
	// At is the place of a value for which nothing better is known.
	At manifest.Position
	// Marks finds the values that were taken from a merge patch.
	Marks Marks
	// Source, if set, returns what the value at a path was made from, or nil.
	// For a map or a list, written has no children yet.
	Source func(path []string, written *trace.Node) *trace.Node
	// InPlace is true when a changed value keeps its place.
	InPlace bool
	// Secret, if set, reports whether a value that the step wrote has a secret one in it, or a part of one.
	Secret func(written string) bool
}

// Marks maps the marks on the nodes of a merge patch to their snapshots.
type Marks map[int]*trace.Node

// A mark is kept in the high bits of a node's column, and makes that negative, as it is in no parsed node.
const columnBits = 32

// Mark gives each node of a merge patch a mark, which its copies keep.
func (p *Parser) Mark(patch Object) Marks {
	marks := Marks{}
	visitBoth(patch.Node.YNode(), patch.Root, func(node *yaml.Node, snapshot *trace.Node) {
		node.Column = -(int(p.marks.Add(1))<<columnBits | columnOf(node))
		marks[node.Column] = snapshot
	})
	return marks
}

func columnOf(node *yaml.Node) int { return max(node.Column, -node.Column) & (1<<columnBits - 1) }

// Unmarked returns a copy of an object with the columns that the library would have.
func Unmarked(object *yaml.RNode) *yaml.RNode {
	var unmark func(*yaml.Node)
	unmark = func(node *yaml.Node) {
		node.Column = columnOf(node)
		for _, child := range node.Content {
			unmark(child)
		}
	}
	object = object.Copy()
	unmark(object.YNode())
	return object
}

// Apply returns the snapshot of an object after the edit. It shares with the one before all that stayed the same,
// and is that very one if nothing changed.
func (e Edit) Apply(before *trace.Node, object *yaml.Node) *trace.Node {
	const usualDepth = 12
	return (&editor{Edit: e, path: make([]string, 0, usualDepth)}).update(before, object, "", public)
}

type editor struct {
	Edit

	path []string
}

func (e *editor) update(old *trace.Node, node *yaml.Node, key string, secret secrecy) *trace.Node {
	var source *trace.Node
	if node.Column < 0 {
		if source = e.Marks[node.Column]; source != nil {
			old = nil
		}
	}
	switch node.Kind {
	case yaml.MappingNode:
		return e.collection(old, source, trace.Map, key, e.fields(old, node, secret))
	case yaml.SequenceNode:
		return e.collection(old, source, trace.List, key, e.items(old, node, secret))
	}
	if kind, ok := evident(node); ok && old.Is(kind) && (old.Value == node.Value || kind == trace.Null) {
		return old
	}
	return e.scalar(old, source, node, key, secret)
}

func (e *editor) scalar(old, source *trace.Node, node *yaml.Node, key string, secret secrecy) *trace.Node {
	if typed := old.Typed(); typed != "" && typed == node.Value && node.ShortTag() != yaml.NodeTagString {
		return old
	}
	written := &trace.Node{Key: key, At: e.At, Secret: secret == hidden || e.Secret != nil && e.Secret(node.Value) || old != nil && old.Secret}
	if setScalar(written, node, false); old.Is(written.Kind) && old.Value == written.Value {
		return old
	}
	if e.InPlace {
		source = old
	}
	if source = e.sourceOf(written, source); source != nil {
		written.At, written.Secret = source.At, written.Secret || source.Secret
		if source.Value == written.Value {
			written.TextLine = source.TextLine
			written.SetTyped(source.Typed())
		}
	}
	if was := cmp.Or(source, old); was.Is(trace.Null) && was.Value == "" && e.spellsNull(written) {
		written.At, written.WasNull = was.At, true
	}
	return written
}

// spellsNull reports whether a value is the text that kustomize makes of a null label or annotation.
// An empty one is just empty, except in a merge patch, where it asks to remove the key.
func (e *editor) spellsNull(written *trace.Node) bool {
	return written.Is(trace.String) && (strings.EqualFold(written.Value, "null") || written.Value == "~" || written.Value == "" && e.Marks != nil)
}

func (e *editor) collection(old, source *trace.Node, kind trace.Kind, key string, children []*trace.Node) *trace.Node {
	at := e.At
	if old.Is(kind) {
		if slices.Equal(old.Children, children) {
			return old
		}
		at = old.At
	} else if source = e.sourceOf(&trace.Node{Kind: kind}, source); source != nil {
		at = source.At
	}
	return &trace.Node{Kind: kind, Key: key, At: at, Children: children}
}

func (e *editor) sourceOf(written, marked *trace.Node) *trace.Node {
	if marked != nil || e.Source == nil {
		return marked
	}
	return e.Source(e.path, written)
}

func (e *editor) child(old *trace.Node, node *yaml.Node, key, step string, secret secrecy) *trace.Node {
	e.path = append(e.path, step)
	child := e.update(old, node, key, secret)
	e.path = e.path[:len(e.path)-1]
	return child
}

func (e *editor) fields(old *trace.Node, node *yaml.Node, secret secrecy) []*trace.Node {
	fields, finder, inSecret := sharedList{old: old.Fields()}, trace.NewFieldFinder(old), isSecret(node)
	for i := 0; i+1 < len(node.Content); i += 2 {
		key, value := node.Content[i].Value, node.Content[i+1]
		if !isBookkeeping(key, value) {
			fields.add(e.child(finder.Find(key, fields.count), value, key, key, secret.ofField(key, inSecret)))
		}
	}
	return fields.nodes()
}

func (e *editor) items(old *trace.Node, node *yaml.Node, secret secrecy) []*trace.Node {
	list := sharedList{old: old.Items()}
	for i, item := range node.Content {
		list.add(e.child(old.Item(i), item, "", strconv.Itoa(i), secret))
	}
	items := list.nodes()
	if list.own == nil || len(list.old) == 0 {
		return items
	}
	// Items may have moved, so each is compared again with the one that it was.
	for i, origin := range trace.PairItems(list.old, items) {
		if origin != i && (origin >= 0 || i < len(list.old)) {
			items[i] = e.child(old.Item(origin), node.Content[i], "", strconv.Itoa(i), secret)
		}
	}
	return items
}

// isBookkeeping reports whether a field is one of the annotations in which kustomize keeps its own notes,
// or a map of nothing else.
func isBookkeeping(key string, value *yaml.Node) bool {
	if key != yaml.AnnotationsField || value.Kind != yaml.MappingNode || len(value.Content) == 0 {
		return isNote(key)
	}
	for i := 0; i < len(value.Content); i += 2 {
		if !isNote(value.Content[i].Value) {
			return false
		}
	}
	return true
}

// The annotations that buildMetadata asks for.
const (
	OriginAnnotation       = "config.kubernetes.io/origin"
	TransformersAnnotation = "alpha.config.kubernetes.io/transformations"
)

func isNote(key string) bool {
	return strings.HasPrefix(key, konfig.ConfigAnnoDomain+"/") || key == OriginAnnotation || key == TransformersAnnotation
}

// sharedList collects nodes, and allocates only once they differ from the old ones.
type sharedList struct {
	old, own []*trace.Node
	count    int
}

func (l *sharedList) add(node *trace.Node) {
	if l.own == nil && (l.count >= len(l.old) || l.old[l.count] != node) {
		l.own = append(make([]*trace.Node, 0, len(l.old)+1), l.old[:l.count]...)
	}
	if l.count++; l.own != nil {
		l.own = append(l.own, node)
	}
}

func (l *sharedList) nodes() []*trace.Node {
	if l.own != nil {
		return l.own
	}
	return l.old[:l.count]
}
