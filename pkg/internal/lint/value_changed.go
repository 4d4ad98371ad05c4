package lint

import (
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// valueChanged finds values that YAML's typing turned into something other than what was typed.
func valueChanged(c *checker) {
	c.walkOutput(func(object *trace.Object, node *trace.Node, above trace.Trail) {
		if node.Typed != "" && !isAsMeant(node, c.types.ofNode(node, above)) {
			c.reportValue(node, above.PathOf(node).String()+" of "+object.Root.Ref().String())
		}
	})
	for _, file := range c.Files {
		if file.Role != trace.Kustomization && file.Role != trace.Replacements {
			continue
		}
		for _, document := range file.Documents {
			document.Walk(func(node *trace.Node, above trace.Trail) bool {
				if node.Typed != "" && (node.Kind != trace.Bool || !isSwitch(node.Key)) {
					c.reportValue(node, above.KeyOf(node))
				}
				return true
			})
		}
	}
}

func (c *checker) reportValue(node *trace.Node, where string) {
	const fix = "put the value in quotes; for a replacement, give the target a quoted placeholder"
	switch {
	case node.Secret || node.Key == "sourceValue":
		c.report(node.At, fix, "%s does not come out as the text that was typed", where)
	case node.Typed == node.Value:
		c.report(node.At, fix, "%s must be text, but comes out as a bare %s", where, node)
	default:
		c.report(node.At, fix, "%s is typed as %s, but YAML reads it as %s", where, node.Typed, node)
	}
}

// isAsMeant reports whether a value is only spelt in another way. The field's type is nil where it is not known.
func isAsMeant(node *trace.Node, field reflect.Type) bool {
	isText := field != nil && field.Kind() == reflect.String
	digits := strings.TrimLeft(node.Typed, "+-")
	octal := len(digits) > 1 && digits[0] == '0' && strings.Trim(digits, "0123456789o_") == ""
	switch {
	case isText:
		return false
	case node.Typed == node.Value:
		return true
	case node.Kind == trace.Bool:
		return strings.EqualFold(node.Typed, node.Value) || field != nil && field.Kind() == reflect.Bool
	case octal:
		key := strings.ToLower(node.Key)
		return strings.HasSuffix(key, "mode") || strings.HasSuffix(key, "permissions") || strings.HasSuffix(key, "umask") || strings.TrimLeft(digits, "0") == node.Value && field != nil
	}
	return node.Kind == trace.Number && field != nil && (field == reflect.TypeFor[resource.Quantity]() || field.Kind() != reflect.Struct)
}

// isSwitch reports whether a field of a kustomization is a boolean.
func isSwitch(key string) bool {
	return slices.Contains(strings.Fields(`includeSelectors includeTemplates create immutable disableNameSuffixHash allowNameChange
		allowKindChange includeCRDs skipHooks skipTests debug devel`), key)
}
