package settings

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// Aliases let a small file stand for a huge one.
const maxValues = 100_000

// decoder fills the types by their tags. Unlike the library's, it goes on after a mistake, and says what was meant.
type decoder struct {
	Mistakes
	file   string
	values int
}

// checker is a type with rules beyond its shape. at gives the line of one of its keys.
type checker interface {
	check(mistakes *Mistakes, at keyLines)
}

// keyLines holds the position of each key that a map sets.
type keyLines map[string]manifest.Position

func (d *decoder) at(node *yaml.Node) manifest.Position {
	return manifest.Position{File: d.file, Line: node.Line}
}

// spend counts a value against the limit, and reports whether to go on.
func (d *decoder) spend(node *yaml.Node) bool {
	if d.values++; d.values == maxValues {
		d.Addf(d.at(node), "aliases expand to more than %d values; use fewer", maxValues)
	}
	return d.values < maxValues
}

// decode fills a value from a node. Messages call it by name.
func (d *decoder) decode(node *yaml.Node, into reflect.Value, name string) {
	if !d.spend(node) {
		return
	}
	node = resolved(node)
	switch value := into.Addr().Interface().(type) {
	case *Policy:
		value.Position = d.at(node)
		if d.scalar(node, &value.Name, name, "a policy's name") {
			checkChoice(&d.Mistakes, value.Position, "policy", value.Name, PolicyNames)
		}
	case *ContextGroup:
		d.contextGroup(node, value)
	case *intstr.IntOrString:
		d.port(node, value, name)
	case *time.Duration:
		if node.Value != "0" { // Zero needs no unit.
			d.scalar(node, value, name, "a duration with its unit, such as 30s")
		}
	case *string:
		d.scalar(node, value, name, "text")
	case *bool:
		d.scalar(node, value, name, "true or false")
	case *int:
		d.scalar(node, value, name, "a whole number, without quotes")
	case *map[string]string:
		*value = d.textMap(node, name)
	default:
		if into.Kind() == reflect.Slice {
			d.list(node, into, name)
		} else {
			d.object(node, into, name)
		}
	}
}

func (d *decoder) scalar(node *yaml.Node, into any, name, want string) bool {
	_, whole := into.(*int)
	if node.Kind != yaml.ScalarNode || isNull(node) || whole && node.ShortTag() != "!!int" || node.Decode(into) != nil {
		d.Addf(d.at(node), "%s must be %s", name, want)
		return false
	}
	return true
}

func (d *decoder) port(node *yaml.Node, into *intstr.IntOrString, name string) {
	var text string
	if d.scalar(node, &text, name, "a port's number or name") {
		*into = intstr.Parse(text)
		checkPort(&d.Mistakes, d.at(node), *into)
	}
}

func (d *decoder) list(node *yaml.Node, into reflect.Value, name string) {
	if node.Kind != yaml.SequenceNode {
		d.Addf(d.at(node), "%s must be a list; start each entry with \"- \", or write [first, second]", name)
		return
	}
	for _, entry := range node.Content {
		if d.values >= maxValues {
			return
		}
		into.Set(reflect.Append(into, reflect.Zero(into.Type().Elem())))
		d.decode(entry, into.Index(into.Len()-1), "an entry of "+name)
	}
}

func (d *decoder) textMap(node *yaml.Node, name string) map[string]string {
	texts := map[string]string{}
	for _, pair := range d.pairs(node, name, nil) {
		var text string
		d.scalar(resolved(pair.value), &text, pair.key.Value, "text")
		texts[pair.key.Value] = text
	}
	return texts
}

func (d *decoder) object(node *yaml.Node, into reflect.Value, name string) {
	if position := into.FieldByName("Position"); position.IsValid() {
		position.Set(reflect.ValueOf(d.at(node)))
	}
	keys, before, set := keysOf(into.Type()), len(d.Mistakes), keyLines{}
	for _, pair := range d.pairs(node, name, nil) {
		switch i := slices.Index(keys.names, pair.key.Value); {
		case i < 0:
			d.Addf(d.at(pair.key), "unknown key %q in %s; %s", pair.key.Value, name, Suggest(pair.key.Value, keys.names))
		case !isNull(resolved(pair.value)):
			set[pair.key.Value] = d.at(pair.key)
			d.decode(pair.value, into.Field(keys.fields[i]), pair.key.Value)
		}
	}
	if len(d.Mistakes) > before || d.values >= maxValues {
		return // What seems to be missing is likely the key that was misspelt.
	}
	for i, key := range keys.names {
		if slices.Contains(keys.required, key) && into.Field(keys.fields[i]).IsZero() {
			d.Addf(d.at(node), "%s needs a value for %q", name, key)
		}
	}
	if value, ok := into.Interface().(checker); ok && len(d.Mistakes) == before {
		value.check(&d.Mistakes, set)
	}
}

type pair struct{ key, value *yaml.Node }

// pairs returns a map's own entries, then those that it merges in with << and does not set itself.
// merging holds the maps that are being merged into, to catch a cycle.
func (d *decoder) pairs(node *yaml.Node, name string, merging []*yaml.Node) []pair {
	if node.Kind != yaml.MappingNode || slices.Contains(merging, node) {
		d.Addf(d.at(node), "%s must be a map of keys to values, as in {key: value}", name)
		return nil
	}
	var own, merged []pair
	lines := map[string]int{}
	for entry := range slices.Chunk(node.Content, 2) {
		key, value := resolved(entry[0]), entry[1]
		switch first, seen := lines[key.Value]; {
		case !d.spend(key):
			return nil
		case key.ShortTag() == "!!merge":
			merged = append(merged, d.pairs(resolved(value), "what << merges", append(merging, node))...)
		case seen:
			d.Addf(d.at(key), "%q is set twice, here and on line %d; keep one", key.Value, first)
		default:
			lines[key.Value] = key.Line
			own = append(own, pair{key, value})
		}
	}
	return append(own, slices.DeleteFunc(merged, func(p pair) bool { return lines[p.key.Value] > 0 })...)
}

// keys are what a struct's tags allow in the file. names[i] fills the field at index fields[i].
type keys struct {
	names, required []string
	fields          []int
}

func keysOf(structType reflect.Type) keys {
	var k keys
	for i := range structType.NumField() {
		name, required := strings.CutSuffix(structType.Field(i).Tag.Get("yaml"), ",required")
		if name != "" {
			k.names, k.fields = append(k.names, name), append(k.fields, i)
		}
		if required {
			k.required = append(k.required, name)
		}
	}
	return k
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }
