// Package widemerge is the library's strategic merge, in a time that grows only with the objects.
//
// The library searches a map for each of its keys, and a list for each of its items. But what becomes of one key or item
// does not depend on the others, so it is given those of a wide map or list one at a time.
package widemerge

import (
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml/merge2"
	"sigs.k8s.io/kustomize/kyaml/yaml/walk"
)

// Merge merges a patch into an object. It returns nil if the patch deletes it.
func Merge(object, patch *yaml.RNode) (*yaml.RNode, error) {
	const wide = 48
	return merge(object, patch, wide)
}

func merge(object, patch *yaml.RNode, wide int) (*yaml.RNode, error) {
	m := &merger{wide: wide}
	merged, err := m.walk(nil, object, patch)
	if len(m.parked) > 0 && merged != nil {
		m.restoreAll(merged.YNode())
	}
	return merged, err
}

// merger merges a wide map or list as soon as the library's walk arrives there. The walk then goes on inside, so the
// result is parked until the end, and one harmless entry stands in for it.
type merger struct {
	merge2.Merger

	wide int
	// parked has each result, by the first node of its stand-in.
	parked map[*yaml.Node][]*yaml.Node
}

func (m *merger) walk(schema *openapi.ResourceSchema, object, patch *yaml.RNode) (*yaml.RNode, error) {
	options := yaml.MergeOptions{ListIncreaseDirection: yaml.MergeOptionsListPrepend}
	return walk.Walker{Visitor: m, Schema: schema, Sources: walk.Sources{object, patch}, MergeOptions: options}.Walk()
}

func (m *merger) VisitMap(nodes walk.Sources, schema *openapi.ResourceSchema) (*yaml.RNode, error) {
	m.restore(nodes.Dest().YNode(), nodes.Origin().YNode())
	dest, err := m.Merger.VisitMap(nodes, schema)
	if err != nil || dest == nil || len(dest.Content())+len(nodes.Origin().Content()) <= 2*m.wide {
		return dest, err
	}
	own, ok := fieldsOf(dest)
	given, valid := fieldsOf(nodes.Origin())
	if !ok || !valid {
		return dest, nil
	}
	// New keys go to the end, sorted.
	keys := slices.Concat(own.keys, slices.Sorted(slices.Values(given.keys)))
	return dest, m.mergeParts(dest, nodes, schema, keys, own, given, standIn("parked"))
}

func (m *merger) VisitList(nodes walk.Sources, schema *openapi.ResourceSchema, kind walk.ListKind) (*yaml.RNode, error) {
	m.restore(nodes.Dest().YNode(), nodes.Origin().YNode())
	dest, err := m.Merger.VisitList(nodes, schema, kind)
	if err != nil || dest == nil || kind != walk.AssociativeList || schema == nil || len(dest.Content())+len(nodes.Origin().Content()) <= m.wide {
		return dest, err
	}
	_, mergeKeys := schema.PatchStrategyAndKeyList()
	mergeKeys = keysInUse(mergeKeys, slices.Concat(dest.Content(), nodes.Origin().Content()))
	own, ok := itemsOf(dest, mergeKeys)
	given, valid := itemsOf(nodes.Origin(), mergeKeys)
	if !ok || !valid || len(own.keys)+len(given.keys) <= 2 {
		return dest, nil
	}
	// The patch's items go first. With several merge keys, only those that are new do.
	keys, item := slices.Concat(given.keys, own.keys), standIn("")[1]
	if len(mergeKeys) > 1 {
		keys = slices.Concat(slices.DeleteFunc(given.keys, func(key string) bool { return own.nodes[key] != nil }), own.keys)
	}
	if len(mergeKeys) > 0 {
		item = &yaml.Node{Kind: yaml.MappingNode, Content: standIn(mergeKeys[0])}
	}
	return dest, m.mergeParts(dest, nodes, schema, keys, own, given, []*yaml.Node{item})
}

// keysInUse leaves out a further merge key that no item has, such as a port's protocol.
func keysInUse(mergeKeys []string, items []*yaml.Node) []string {
	return slices.DeleteFunc(slices.Clone(mergeKeys), func(key string) bool {
		return key != mergeKeys[0] && !slices.ContainsFunc(items, func(item *yaml.Node) bool { return yaml.NewRNode(item).Field(key) != nil })
	})
}

func standIn(key string) []*yaml.Node {
	return []*yaml.Node{{Kind: yaml.ScalarNode, Value: key}, {Kind: yaml.ScalarNode, Value: "parked"}}
}

func (m *merger) mergeParts(dest *yaml.RNode, nodes walk.Sources, schema *openapi.ResourceSchema, keys []string, own, given parts, standIn []*yaml.Node) error {
	var content []*yaml.Node
	done, kind := make(map[string]bool, len(keys)), dest.YNode().Kind
	for _, key := range keys {
		if done[key] {
			continue
		}
		done[key] = true
		object, patch := yaml.NewRNode(&yaml.Node{Kind: kind, Content: own.nodes[key]}), (*yaml.RNode)(nil)
		if given.nodes[key] != nil {
			patch = yaml.NewRNode(&yaml.Node{Kind: kind, Content: given.nodes[key]})
		}
		merged, err := m.walk(schema, object, patch)
		if err != nil {
			return err
		}
		content = append(content, merged.Content()...)
	}
	if m.parked == nil {
		m.parked = map[*yaml.Node][]*yaml.Node{}
	}
	// The walk shares these sources, and must not merge the patch a second time.
	nodes[walk.OriginIndex] = nil
	if dest.YNode().Content = nil; len(content) > 0 {
		m.parked[standIn[0]], dest.YNode().Content = content, standIn
	}
	return nil
}

func (m *merger) restore(nodes ...*yaml.Node) {
	for _, node := range nodes {
		if node != nil && len(node.Content) > 0 && m.parked[node.Content[0]] != nil {
			node.Content = m.parked[node.Content[0]]
		}
	}
}

func (m *merger) restoreAll(node *yaml.Node) {
	m.restore(node)
	for _, child := range node.Content {
		m.restoreAll(child)
	}
}

// parts are the nodes of a map or a list, by their keys.
type parts struct {
	keys  []string
	nodes map[string][]*yaml.Node
}

// add reports whether the key is new.
func (p *parts) add(key string, nodes ...*yaml.Node) bool {
	isNew := p.nodes[key] == nil
	if p.nodes[key] = append(p.nodes[key], nodes...); isNew {
		p.keys = append(p.keys, key)
	}
	return isNew
}

// isPlain reports whether the library compares a key as plain text.
func isPlain(key *yaml.Node) bool {
	return key.Kind == yaml.ScalarNode && key.Value != "" && key.Value != "$patch" && key.ShortTag() != yaml.NodeTagNull
}

func fieldsOf(node *yaml.RNode) (fields parts, regular bool) {
	fields.nodes = map[string][]*yaml.Node{}
	for field := range slices.Chunk(node.Content(), 2) {
		if !isPlain(field[0]) || !fields.add(field[0].Value, field...) {
			return fields, false
		}
	}
	return fields, true
}

// itemsOf keeps items that have the same key together. With several merge keys they would change places.
func itemsOf(list *yaml.RNode, mergeKeys []string) (items parts, regular bool) {
	items.nodes = map[string][]*yaml.Node{}
	for _, item := range list.Content() {
		if key, ok := keyOf(item, mergeKeys); !ok || !items.add(key, item) && len(mergeKeys) > 1 {
			return items, false
		}
	}
	return items, true
}

// keyOf returns the values of an item's merge keys. With none, the item is its own key.
func keyOf(item *yaml.Node, mergeKeys []string) (key string, ok bool) {
	if len(mergeKeys) == 0 {
		return item.Value, isPlain(item)
	}
	values := make([]string, len(mergeKeys))
	for i, mergeKey := range mergeKeys {
		field := yaml.NewRNode(item).Field(mergeKey)
		if field == nil || !isPlain(field.Value.YNode()) {
			return "", false
		}
		values[i] = field.Value.YNode().Value
	}
	return strings.Join(values, "\x00"), true
}
