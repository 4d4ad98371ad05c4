package yamldoc

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/parallel"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// Object is a parsed object: the nodes that kustomize's filters work on, and a snapshot with their places.
type Object struct {
	Node *yaml.RNode
	Root *trace.Node
}

// Objects reads a file of objects or merge patches. Lists are unpacked, and aliases expanded.
// The file gets the documents that could be parsed, even after an error.
func (p *Parser) Objects(text Text, file *trace.File) ([]Object, error) {
	parts, err := split(text)
	if err != nil {
		return nil, err
	}
	const bytesPerGoroutine = 8 << 10
	documents, ignored := make([]Object, len(parts)), make([]int, len(parts))
	err = parallel.Each(len(parts), 1+bytesPerGoroutine*len(parts)/(len(text.Data)+1), func(i int) (err error) {
		documents[i], ignored[i], err = p.parse(parts[i])
		return err
	})
	file.IgnoredFrom = cmp.Or(ignored...)
	documents = slices.DeleteFunc(documents, func(document Object) bool { return document.Node == nil })
	for _, document := range documents {
		file.Documents = append(file.Documents, document.Root)
	}
	p.markDecrypted(text, file.Documents...)
	if err != nil {
		return nil, err
	}
	if len(parts) == 1 && len(documents) == 1 {
		documents = unwrap(documents[0])
	}
	return p.unpackLists(documents)
}

// split cuts text at each line that starts with three dashes, but not at one that is first or follows another.
func split(text Text) ([]Text, error) {
	rest, line := text.Data, 1
	if bytes.Contains(rest, []byte("\r\n")) {
		rest = bytes.ReplaceAll(rest, []byte("\r\n"), []byte("\n"))
	}
	var parts []Text
	for {
		part := Text{Data: rest, Start: text.position(line), Unaligned: text.Unaligned}
		before, after, _ := bytes.Cut(rest, []byte("\n---"))
		trailer, after, found := bytes.Cut(after, []byte("\n"))
		if !found {
			return append(parts, part), nil
		}
		part.Data = rest[:len(before)+1]
		line += bytes.Count(part.Data, []byte("\n"))
		if trailer = bytes.TrimSpace(trailer); len(trailer) > 0 && trailer[0] != '#' {
			return nil, &Error{At: text.position(line), Cause: "text follows the --- that separates documents", Fix: "move it to the next line, or indent this one"}
		}
		parts, rest, line = append(parts, part), after, line+1
	}
}

func (p *Parser) parse(text Text) (object Object, ignoredFrom int, err error) {
	document, ignoredFrom, err := decode(text)
	if err != nil || document == nil {
		return Object{}, ignoredFrom, err
	}
	uses, err := p.checkAliases(text, document)
	if err != nil {
		return Object{}, ignoredFrom, err
	}
	root := (&reader{text: text}).document(document)
	if uses.anchors || uses.merges {
		if document, err = uses.expand(document); err != nil {
			return Object{}, ignoredFrom, &Error{At: root.At, Cause: "a << in this document cannot be merged", Fix: "give each map at most one <<, with a map or a list of maps"}
		}
	}
	return Object{Node: yaml.NewRNode(document), Root: root}, ignoredFrom, nil
}

// unwrap returns the items of a List that is alone in its file, which kustomize takes as they are.
func unwrap(document Object) []Object {
	kind, items := document.Root.Get("kind").Text(), document.Node.Field("items")
	if kind != "List" && kind != "ResourceList" || items == nil && document.Node.Field("functionConfig") == nil {
		return []Object{document}
	}
	var objects []Object
	if items != nil {
		for i, item := range items.Value.Content() {
			objects = append(objects, Object{Node: yaml.NewRNode(item), Root: cmp.Or(document.Root.Get("items").Item(i), document.Root)})
		}
	}
	return objects
}

// unpackLists checks each object, and moves the items of each list to the end.
func (p *Parser) unpackLists(queue []Object) ([]Object, error) {
	var objects []Object
	for i := 0; i < len(queue); i++ {
		object := queue[i]
		if object.Node.IsNilOrEmpty() {
			continue
		}
		if err := Validate(object.Node, object.Root.At); err != nil {
			return nil, err
		}
		if !strings.HasSuffix(object.Node.GetKind(), "List") || object.Node.Field("items") == nil {
			objects = append(objects, object)
			continue
		}
		items, err := p.itemsOf(object)
		if err != nil {
			return nil, err
		}
		queue = append(queue, items...)
	}
	return objects, nil
}

// itemsOf passes a list's items through JSON, as kustomize does. That settles their types and their quoting.
func (p *Parser) itemsOf(list Object) ([]Object, error) {
	content, err := list.Node.Map()
	if err != nil {
		return nil, Unprintable(list.Node, list.Root)
	}
	items, isList := content["items"].([]any)
	if !isList && content["items"] != nil {
		return nil, &Error{At: list.Root.At, Cause: "the items of this list are not a list", Fix: "start each item with a dash"}
	}
	unpacked := make([][]Object, len(items))
	err = parallel.Each(len(items), 1, func(i int) error {
		was := cmp.Or(list.Root.Get("items").Item(i), list.Root)
		encoded, err := json.Marshal(items[i])
		if err != nil {
			return Unprintable(list.Node, list.Root)
		}
		item, _, err := p.parse(Text{Data: encoded, Start: was.At, Unaligned: true})
		if item.Node != nil {
			item.Root = Edit{At: was.At}.Apply(was, item.Node.YNode())
			unpacked[i] = unwrap(item)
		}
		return err
	})
	return slices.Concat(unpacked...), err
}

// Validate checks that an object has what identifies it.
func Validate(node *yaml.RNode, at manifest.Position) error {
	// The library's own check searches the labels and annotations for each of them.
	if hasText(node, yaml.KindField) && hasText(node, yaml.MetadataField, yaml.NameField) {
		return nil
	}
	meta, err := node.GetValidatedMetadata()
	switch {
	case err == nil:
		return nil
	case meta.Kind == "":
		return &Error{At: at, Cause: "this document has no kind", Fix: "give it apiVersion, kind and metadata.name"}
	}
	return &Error{At: at, Cause: "this " + meta.Kind + " has no metadata.name", Fix: "give it a name; kustomize cannot use generateName"}
}

func hasText(node *yaml.RNode, keys ...string) bool {
	for _, key := range keys {
		field := node.Field(key)
		if field == nil {
			return false
		}
		node = field.Value
	}
	return node.IsStringValue() && strings.TrimSpace(node.YNode().Value) != ""
}
