package yamldoc

import (
	"strconv"
	"strings"
	"unicode/utf8"

	yamlv2 "go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/kyaml/yaml"
	k8syaml "sigs.k8s.io/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// Output is an object as kustomize prints it.
//
// kustomize takes an object from nodes to YAML, to a map, to JSON, to a map and to YAML again. For nearly all objects
// that gives the content that the nodes spell, so it is read from them directly. The rest go the whole way.
type Output struct {
	Content map[string]any
	printed []byte
}

// NewOutput returns what an object comes out as. The library's error may quote the object.
func NewOutput(object *yaml.RNode) (Output, error) {
	if content, ok := directContent(object); ok {
		return Output{Content: content}, nil
	}
	encoded, err := libraryJSON(object)
	if err != nil {
		return Output{}, err
	}
	var output Output
	if output.printed, err = k8syaml.JSONToYAML(encoded); err != nil {
		return Output{}, err
	}
	return output, json.Unmarshal(encoded, &output.Content)
}

// YAML returns kustomize's bytes for the object.
func (o Output) YAML() ([]byte, error) {
	if o.printed != nil {
		return o.printed, nil
	}
	return yamlv2.Marshal(o.Content)
}

func directContent(object *yaml.RNode) (map[string]any, bool) {
	if object.YNode().Kind != yaml.MappingNode {
		return nil, false
	}
	value, ok := directValue(object.YNode(), false)
	content, _ := value.(map[string]any)
	return content, ok
}

// directValue returns a node's value, unless the way through YAML and JSON might change or refuse it.
func directValue(node *yaml.Node, inFlow bool) (any, bool) {
	if node.Style&yaml.TaggedStyle != 0 {
		return nil, false
	}
	switch {
	case node.Kind == yaml.ScalarNode:
		return directScalar(node, inFlow)
	case node.Kind == yaml.MappingNode && node.ShortTag() == yaml.NodeTagMap:
		return directMap(node, inFlow || node.Style&yaml.FlowStyle != 0)
	case node.Kind == yaml.SequenceNode && node.ShortTag() == yaml.NodeTagSeq:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			var ok bool
			if items[i], ok = directValue(item, inFlow || node.Style&yaml.FlowStyle != 0); !ok {
				return nil, false
			}
		}
		return items, true
	}
	return nil, false
}

func directMap(node *yaml.Node, inFlow bool) (map[string]any, bool) {
	// Read as YAML, JSON may have no key of over 1,024 bytes, and an escape takes six.
	const longestKey = 160
	fields := make(map[string]any, len(node.Content)/2)
	for i := 0; i+1 < len(node.Content); i += 2 {
		key := node.Content[i]
		if key.Kind != yaml.ScalarNode || key.ShortTag() != yaml.NodeTagString || key.Value == "<<" ||
			len(key.Value) > longestKey || !survives(key) {
			return nil, false
		}
		value, ok := directValue(node.Content[i+1], inFlow)
		if fields[key.Value] = value; !ok {
			return nil, false
		}
	}
	return fields, len(fields) == len(node.Content)/2
}

func directScalar(node *yaml.Node, inFlow bool) (any, bool) {
	kind, ok := evident(node)
	switch {
	case !ok:
		return unusualNumber(node)
	case kind == trace.String:
		return node.Value, survives(node)
	case kind == trace.Bool:
		return node.Value == "true", true
	case kind == trace.Number:
		number, err := strconv.ParseInt(node.Value, 10, 64)
		return number, err == nil
	}
	// Between braces, an empty null is printed as an empty string.
	return nil, !inFlow || node.Value != ""
}

// unusualNumber returns the value of a fraction, an octal number or the like.
func unusualNumber(node *yaml.Node) (any, bool) {
	if tag := node.ShortTag(); tag != yaml.NodeTagInt && tag != yaml.NodeTagFloat {
		return nil, false
	}
	var value any
	if encoded, err := scalarJSON(node); err != nil || yamlv2.Unmarshal(encoded, &value) != nil {
		return nil, false
	}
	switch value := value.(type) {
	case int:
		return int64(value), true
	case float64:
		return value, true
	}
	return nil, false
}

// survives reports whether a string is sure to be the same after kustomize has printed and parsed it.
func survives(node *yaml.Node) bool {
	text, multiline := node.Value, false
	for _, r := range text {
		multiline = multiline || r == '\n'
		if (r < ' ' || r > '~') && r != '\n' && r != '\t' && !isOrdinary(r) {
			return false
		}
	}
	if text == "" || node.Style&yaml.DoubleQuotedStyle != 0 || !multiline && node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) == 0 {
		return true
	}
	// The printer gets some blocks wrong: their indentation, their last lines, and folds before an indented line.
	return !strings.ContainsAny(text[:1], " \t\n") && !strings.HasSuffix(text, "\n\n") &&
		(node.Style&yaml.FoldedStyle == 0 || !strings.Contains(text, "\n ") && !strings.Contains(text, "\n\t"))
}

// isOrdinary reports whether a character beyond ASCII is neither a control, a line break, a mark nor invalid.
func isOrdinary(r rune) bool {
	return r >= '\u00a0' && r != '\u2028' && r != '\u2029' && r != '\ufeff' && (r < utf8.RuneError || r > '\uffff')
}
