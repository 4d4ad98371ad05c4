package render

import (
	"slices"

	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// candidates are the objects that one field may refer to. It has only the methods that the library's filter calls.
type candidates struct {
	resmap.ResMap

	references *references
	visible    func(resid.ResId) bool
	affixes    affixes
	kind       resid.Gvk

	list       []*referral
	namespaces []string
	// irregular is true when the field has a shape that the filter may refuse.
	irregular bool
}

func (c *candidates) addFor(field *yaml.RNode) error {
	values := []*yaml.Node{field.YNode()}
	if field.YNode().Kind == yaml.SequenceNode {
		values = field.Content()
	}
	for _, value := range values {
		name := value.Value
		if value.Kind != yaml.ScalarNode {
			reference := yaml.NewRNode(value)
			if namespace := reference.Field(yaml.NamespaceField); namespace != nil {
				c.namespaces = append(c.namespaces, namespace.Value.YNode().Value)
			}
			if named := reference.Field(yaml.NameField); named != nil {
				name = named.Value.YNode().Value
			} else {
				c.irregular = true
			}
		}
		c.addNamed(name)
	}
	return nil
}

// addNamed adds the objects that once had a name. When one base is used under many prefixes, those are many. The filter
// takes one with other affixes than the referrer's only if it is alone, so two of a class tell it as much as all.
func (c *candidates) addNamed(name string) {
	known, strangers := c.list, map[string]int{}
	isKind := func(id resid.ResId) bool { return id.IsSelected(&c.kind) }
	for _, target := range c.references.renamed[name] {
		if !c.visible(target.id) || !slices.ContainsFunc(target.earlier, isKind) {
			continue
		}
		if !c.affixes.fit(target.affixes) {
			if strangers[target.class]++; strangers[target.class] > 2 {
				continue
			}
		}
		if !slices.Contains(known, target) {
			c.list = append(c.list, target)
		}
	}
}

// affixes are the prefixes and suffixes that an object has been given, in order.
type affixes struct{ prefixes, suffixes []string }

func affixesOf(o *object) affixes { return affixes{o.res.GetNamePrefixes(), o.res.GetNameSuffixes()} }

// fit reports whether two objects were given the same affixes last, as far as both have any.
func (a affixes) fit(b affixes) bool {
	endAlike := func(x, y []string) bool {
		shared := min(len(x), len(y))
		return slices.Equal(x[len(x)-shared:], y[len(y)-shared:])
	}
	return endAlike(a.prefixes, b.prefixes) && endAlike(a.suffixes, b.suffixes)
}

// Resources returns stand-ins, since the filter writes a note on the object that it finds.
func (c *candidates) Resources() []*resource.Resource {
	standIns := make([]*resource.Resource, len(c.list))
	for i, target := range c.list {
		standIns[i] = target.standIn()
	}
	return standIns
}

// GroupedByOriginalNamespace has a key for each namespace that any visible object came from: the filter goes by that.
func (c *candidates) GroupedByOriginalNamespace() map[string][]*resource.Resource {
	groups := c.groupedBy(identities.first)
	for _, namespace := range c.namespaces {
		for _, id := range c.references.origins[namespace] {
			if groups[namespace] == nil && c.visible(id) {
				groups[namespace] = []*resource.Resource{}
			}
		}
	}
	return groups
}

func (c *candidates) GroupedByCurrentNamespace() map[string][]*resource.Resource {
	return c.groupedBy(func(i identities) resid.ResId { return i.id })
}

func (c *candidates) groupedBy(id func(identities) resid.ResId) map[string][]*resource.Resource {
	groups := map[string][]*resource.Resource{}
	for _, target := range c.list {
		if namespace := id(target.identities).EffectiveNamespace(); slices.Contains(c.namespaces, namespace) {
			groups[namespace] = append(groups[namespace], target.standIn())
		}
	}
	return groups
}

func (r *referral) standIn() *resource.Resource {
	text := func(value string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: value} }
	fields := func(content ...*yaml.Node) *yaml.Node { return &yaml.Node{Kind: yaml.MappingNode, Content: content} }
	metadata := fields(
		text(yaml.NameField), text(r.id.Name),
		text(yaml.NamespaceField), text(r.id.Namespace),
		text(yaml.AnnotationsField), fields(slices.Clip(r.notes)...),
	)
	root := fields(text(yaml.APIVersionField), text(r.id.ApiVersion()), text(yaml.KindField), text(r.id.Kind), text(yaml.MetadataField), metadata)
	return &resource.Resource{RNode: *yaml.NewRNode(root)}
}
