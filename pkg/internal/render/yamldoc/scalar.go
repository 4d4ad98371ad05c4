package yamldoc

import (
	"encoding/json"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
	k8syaml "sigs.k8s.io/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// evident returns the type of a scalar that comes out just as it is written.
func evident(node *yaml.Node) (kind trace.Kind, ok bool) {
	tag := node.ShortTag()
	if tag == yaml.NodeTagString {
		return trace.String, true
	}
	switch value := node.Value; {
	case node.Style != 0:
		return trace.Null, false
	case tag == yaml.NodeTagInt:
		return trace.Number, isDecimal(value)
	case tag == yaml.NodeTagBool:
		return trace.Bool, value == "true" || value == "false"
	default:
		return trace.Null, tag == yaml.NodeTagNull && (value == "" || value == "null" || value == "~")
	}
}

// isDecimal reports whether text is a whole number in its usual form, small enough for a float to hold.
func isDecimal(text string) bool {
	const maxDigits = 15
	digits := strings.TrimPrefix(text, "-")
	return text == "0" || digits != "" && len(digits) <= maxDigits && digits[0] != '0' && strings.Trim(digits, "0123456789") == ""
}

// scalarJSON asks the library what a scalar comes out as.
func scalarJSON(node *yaml.Node) ([]byte, error) {
	bare := &yaml.Node{Kind: yaml.ScalarNode, Tag: node.Tag, Style: node.Style, Value: node.Value}
	list, err := yaml.NewRNode(&yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{bare}}).MarshalJSON()
	if err != nil {
		return nil, err
	}
	return list[1 : len(list)-1], nil
}

// resolve returns what a scalar comes out as. One that cannot be printed counts as its text.
func resolve(node *yaml.Node, oldTyping bool) (trace.Kind, string) {
	kind, ok := evident(node)
	var (
		encoded []byte
		err     error
	)
	switch {
	case oldTyping && node.Style == 0 && (!ok || isOldBoolean(node.Value)):
		encoded, err = k8syaml.YAMLToJSON([]byte(node.Value))
	case !ok:
		encoded, err = scalarJSON(node)
	case kind == trace.Null:
		return kind, ""
	default:
		return kind, node.Value
	}
	var value any
	if err != nil || json.Unmarshal(encoded, &value) != nil {
		return trace.String, node.Value
	}
	switch value := value.(type) {
	case nil:
		return trace.Null, ""
	case string:
		return trace.String, value
	case bool:
		return trace.Bool, string(encoded)
	}
	return trace.Number, string(encoded)
}

// isOldBoolean reports whether a word is a boolean in YAML 1.1 and text in YAML 1.2.
func isOldBoolean(word string) bool {
	return len(word) <= 3 && slices.Contains([]string{
		"y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "n", "N", "no", "No", "NO", "off", "Off", "OFF",
	}, word)
}
