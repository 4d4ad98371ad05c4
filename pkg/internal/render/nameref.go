package render

import (
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/filters/fieldspec"
	"sigs.k8s.io/kustomize/api/filters/nameref"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/yamldoc"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// references is the state of all objects before any reference is updated. The library's filter would look at
// every object for every field; it is shown only those that once had the name in the field.
type references struct {
	filters map[resid.Gvk][]referenceFilter
	// renamed has the objects that have an earlier identity, by each earlier name.
	renamed map[string][]*referral
	// origins has, for each namespace that objects were declared in, one of them from each that they are in now.
	origins map[string]map[string]resid.ResId
}

type referenceFilter struct {
	nameref.Filter

	path []string
}

// referral is an object that may be referred to.
type referral struct {
	identities

	// notes are the keys and values of the annotations in which kustomize keeps its names.
	notes []*yaml.Node
}

func (l *layer) updateReferences(step *trace.Step) error {
	r := &references{filters: map[resid.Gvk][]referenceFilter{}, renamed: map[string][]*referral{}, origins: map[string]map[string]resid.ResId{}}
	for _, o := range l.objects.all() {
		r.add(o)
		kind := o.first().Gvk
		if _, known := r.filters[kind]; known {
			continue
		}
		r.filters[kind] = nil
		for _, referred := range l.config.NameReference {
			for _, spec := range referred.Referrers {
				if kind.IsSelected(&spec.Gvk) {
					filter := nameref.Filter{NameFieldToUpdate: spec, ReferralTarget: referred.Gvk}
					r.filters[kind] = append(r.filters[kind], referenceFilter{filter, splitSpecPath(spec.Path)})
				}
			}
		}
	}
	referrers := slices.DeleteFunc(slices.Clone(l.objects.all()), func(o *object) bool { return len(r.filters[o.first().Gvk]) == 0 })
	return l.apply(operation{step: step, edit: yamldoc.Edit{InPlace: true}, run: r.update}, referrers)
}

func (r *references) add(o *object) {
	origin := o.first().EffectiveNamespace()
	if r.origins[origin] == nil {
		r.origins[origin] = map[string]resid.ResId{}
	}
	r.origins[origin][o.id.EffectiveNamespace()+"/"+o.id.Namespace] = o.id
	if len(o.earlier) == 0 {
		return
	}
	target := &referral{identities: o.identities}
	annotations := o.res.Field(yaml.MetadataField).Value.Field(yaml.AnnotationsField).Value.Content()
	for note := range slices.Chunk(annotations, 2) {
		if strings.HasPrefix(note[0].Value, konfig.ConfigAnnoDomain) && !strings.HasSuffix(note[0].Value, "/refBy") {
			target.notes = append(target.notes, note...)
		}
	}
	for _, id := range o.earlier {
		if others := r.renamed[id.Name]; len(others) == 0 || others[len(others)-1] != target {
			r.renamed[id.Name] = append(others, target)
		}
	}
}

func (r *references) update(o *object) error {
	visible, err := visibleFrom(o)
	if err != nil {
		return err
	}
	for _, filter := range r.filters[o.first().Gvk] {
		var field reached
		if field.follow(o.facts.Root, filter.path); len(field.texts) == 0 && !field.irregular {
			continue
		}
		found := &candidates{references: r, visible: visible, kind: filter.ReferralTarget}
		look := fieldspec.Filter{FieldSpec: types.FieldSpec{Path: filter.NameFieldToUpdate.Path}, SetValue: found.addFor}
		if _, err := look.Filter(yaml.NewRNode(o.res.YNode())); err != nil {
			return referenceError(err, o, filter)
		}
		if len(found.list) == 0 && !found.irregular {
			continue
		}
		filter.Referrer, filter.ReferralCandidates = o.res, found
		if err := o.res.ApplyFilter(filter.Filter); err != nil {
			return referenceError(err, o, filter)
		}
	}
	return nil
}

func referenceError(err error, o *object, filter referenceFilter) error {
	subject := describe(o.id) + " refers to a " + filter.ReferralTarget.Kind + " in " + filter.NameFieldToUpdate.Path
	if _, names, found := strings.Cut(err.Error(), "found multiple possible referrals: "); found {
		names, _, _ = strings.Cut(names, "\n")
		return failure(o.facts.Source, "use the name that it has after its prefix or suffix", "%s, and could mean any of %s", subject, names)
	}
	return explain(err, o.facts.Source, subject, "correct the field")
}

// visibleFrom returns a test for the objects that one may refer to.
func visibleFrom(referrer *object) (func(resid.ResId) bool, error) {
	var subjectNamespaces []string
	if referrer.id.Kind == manifest.RoleBinding.Kind {
		// The library refuses some subjects.
		if _, err := resmap.New().SubsetThatCouldBeReferencedByResource(referrer.res); err != nil {
			return nil, err
		}
		for _, subject := range referrer.facts.Root.Get("subjects").Items() {
			if subject.Get("kind").Text() == manifest.ServiceAccount.Kind && subject.Get("namespace") != nil {
				subjectNamespaces = append(subjectNamespaces, subject.Get("namespace").Text())
			}
		}
	}
	return func(id resid.ResId) bool {
		return referrer.id.IsClusterScoped() || id.IsClusterScoped() || id.IsNsEquals(referrer.id) || slices.Contains(subjectNamespaces, id.Namespace)
	}, nil
}

// candidates are the objects that one field may refer to. It has only the methods that the library's filter calls.
type candidates struct {
	resmap.ResMap

	references *references
	visible    func(resid.ResId) bool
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

func (c *candidates) addNamed(name string) {
	known := c.list
	for _, target := range c.references.renamed[name] {
		isKind := func(id resid.ResId) bool { return id.IsSelected(&c.kind) }
		if c.visible(target.id) && slices.ContainsFunc(target.earlier, isKind) && !slices.Contains(known, target) {
			c.list = append(c.list, target)
		}
	}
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
