package yamldoc

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// ToJSON does what the object's MarshalJSON does, mostly without printing and parsing YAML on the way.
func ToJSON(object *yaml.RNode) ([]byte, error) {
	if content, ok := directContent(object); ok {
		return json.Marshal(content)
	}
	return libraryJSON(object)
}

// FromJSON does what the object's UnmarshalJSON does, mostly without printing and parsing YAML on the way.
// Quoting has to be the same too: a later value inherits it, and with it may change its type.
func FromJSON(object *yaml.RNode, encoded []byte) error {
	var content map[string]any
	if json.Unmarshal(encoded, &content) == nil && content != nil {
		if node, ok := nodeOf(content); ok {
			*object = *yaml.NewRNode(node)
			return nil
		}
	}
	return object.UnmarshalJSON(encoded)
}

func nodeOf(value any) (*yaml.Node, bool) {
	switch value := value.(type) {
	case map[string]any:
		parts := make([]any, 0, 2*len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, key, value[key])
		}
		return collectionOf(yaml.MappingNode, yaml.NodeTagMap, parts)
	case []any:
		return collectionOf(yaml.SequenceNode, yaml.NodeTagSeq, value)
	case string:
		return stringNode(value)
	case float64:
		return plainNode(strconv.FormatFloat(value, 'g', -1, 64)), true
	case bool:
		return plainNode(strconv.FormatBool(value)), true
	}
	return plainNode("null"), true
}

func collectionOf(kind yaml.Kind, tag string, parts []any) (*yaml.Node, bool) {
	node := &yaml.Node{Kind: kind, Tag: tag, Content: make([]*yaml.Node, len(parts))}
	if len(parts) == 0 {
		node.Style = yaml.FlowStyle
	}
	for i, part := range parts {
		var ok bool
		if node.Content[i], ok = nodeOf(part); !ok {
			return nil, false
		}
	}
	return node, true
}

func plainNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	node.Tag = node.ShortTag()
	return node
}

func stringNode(text string) (*yaml.Node, bool) {
	node := plainNode(text)
	switch {
	case !survives(node) || text == "<<":
		return nil, false
	case strings.Contains(text, "\n"):
		node.Tag, node.Style = yaml.NodeTagString, yaml.LiteralStyle
	case node.Tag != yaml.NodeTagString || isOldBoolean(text):
		node.Tag, node.Style = yaml.NodeTagString, yaml.DoubleQuotedStyle
	case !needsNoQuotes(text):
		return node, node.Encode(text) == nil
	}
	return node, true
}

// needsNoQuotes is true for most text that is printed bare, and for none that is not.
func needsNoQuotes(text string) bool {
	first, last := strings.TrimPrefix(strings.TrimPrefix(text, "-"), "-")+" ", text[len(text)-1]
	// Digits with colons may be a number in base 60.
	starts := unicode.IsLetter(rune(first[0])) || first[0] == '/' || unicode.IsDigit(rune(first[0])) && !strings.Contains(text, ":")
	return starts && last != ' ' && last != ':' &&
		!strings.Contains(text, ": ") && !strings.Contains(text, " #") &&
		!strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}
