package yamldoc

import (
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// reader takes the first snapshot of a document whose aliases have been checked.
type reader struct {
	text      Text
	oldTyping bool
}

func (r *reader) document(document *yaml.Node) *trace.Node {
	return r.read(document.Content[0], "", document.Content[0].Line, public)
}

func (r *reader) read(node *yaml.Node, key string, line int, secret secrecy) *trace.Node {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	snapshot := &trace.Node{Key: key, At: r.text.position(line), Secret: secret == hidden}
	switch node.Kind {
	case yaml.MappingNode:
		snapshot.Kind, snapshot.Children = trace.Map, r.fields(node, secret)
	case yaml.SequenceNode:
		snapshot.Kind, snapshot.Children = trace.List, make([]*trace.Node, len(node.Content))
		for i, item := range node.Content {
			snapshot.Children[i] = r.read(item, "", item.Line, secret)
		}
	default:
		setScalar(snapshot, node, r.oldTyping)
		if node.Style&yaml.LiteralStyle != 0 && !r.text.Unaligned {
			snapshot.TextLine = int32(r.text.position(node.Line + 1).Line)
		}
	}
	return snapshot
}

func (r *reader) fields(node *yaml.Node, secret secrecy) []*trace.Node {
	fields := make([]*trace.Node, 0, len(node.Content)/2)
	var merged []*trace.Node
	inSecret := isSecret(node)
	for i := 0; i+1 < len(node.Content); i += 2 {
		key := node.Content[i]
		field := r.read(node.Content[i+1], keyOf(key), key.Line, secret.ofField(key.Value, inSecret))
		if key.Tag != yaml.MergeTag {
			fields = append(fields, field)
			continue
		}
		merged = append(merged, field.Fields()...)
		for _, item := range field.Items() {
			merged = append(merged, item.Fields()...)
		}
	}
	if len(merged) == 0 {
		return fields
	}
	has := map[string]bool{}
	for _, field := range fields {
		has[field.Key] = true
	}
	for _, field := range merged {
		if !has[field.Key] {
			fields, has[field.Key] = append(fields, field), true
		}
	}
	return fields
}

func keyOf(key *yaml.Node) string {
	if key.Kind == yaml.AliasNode {
		return key.Alias.Value
	}
	return key.Value
}

func setScalar(snapshot *trace.Node, node *yaml.Node, oldTyping bool) {
	snapshot.Kind, snapshot.Value = resolve(node, oldTyping)
	if node.Style == 0 && snapshot.Kind != trace.Null && snapshot.Value != node.Value {
		snapshot.SetTyped(node.Value)
	}
}
