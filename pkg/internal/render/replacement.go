package render

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/filters/replacement"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/kustomize/kyaml/utils"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/yamldoc"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

func (l *layer) replacementEntries() ([]task, error) {
	for i := range l.k.Replacements {
		if entry := &l.k.Replacements[i]; len(entry.Targets) == 0 {
			entry.Targets = nil
		}
	}
	return l.replacementTasks(l.k.Replacements, l.k.field("replacements"))
}

func (l *layer) replacementTasks(fields []types.ReplacementField, list *trace.Node) ([]task, error) {
	return collect(fields, func(i int, field types.ReplacementField) ([]task, error) {
		entry := cmp.Or(list.Item(i), list)
		switch {
		case field.Path == "":
			return []task{l.replacementTask(field.Replacement, entry)}, nil
		case field.Source != nil || len(field.Targets) > 0:
			return nil, failure(entry.At, "split it into two entries, each with its own dash", "this entry has both a path and a replacement")
		}
		return l.replacementFile(field.Path, entry.At)
	})
}

func (l *layer) replacementFile(path string, at manifest.Position) ([]task, error) {
	data, err := l.files.read(path, at)
	if err != nil {
		return nil, err
	}
	file := l.files.newFile(path, trace.Replacements)
	l.trace.Files = append(l.trace.Files, file)
	root, err := l.parser.Settings(yamldoc.FileText(file.Name, data), file)
	replacements := make([]types.Replacement, 1)
	switch {
	case err != nil:
		return nil, err
	case root.Is(trace.List):
		err = yaml.Unmarshal(data, &replacements)
	case root.Is(trace.Map):
		err = yaml.Unmarshal(data, &replacements[0])
	default:
		return nil, failure(place(file.Name), "give it a source and targets", "the file holds no replacement")
	}
	if err != nil {
		return nil, settingsError(err, root)
	}
	return collect(replacements, func(i int, r types.Replacement) ([]task, error) {
		return []task{l.replacementTask(r, cmp.Or(root.Item(i), root))}, nil
	})
}

// standInKind is that of the object through which the library's filter gets the source's value.
const standInKind = "kubectl-kz-source"

// replacer is one replacement at work. The library's filter would hold every object against every target,
// so it is given one field of one object at a time.
type replacer struct {
	*layer
	types.Replacement

	step  *trace.Step
	entry *trace.Node
	// value is what is copied, and source its snapshot, as far as its place and type go.
	value  *kyaml.Node
	source *trace.Node
}

func (l *layer) replacementTask(spec types.Replacement, entry *trace.Node) task {
	r := &replacer{layer: l, Replacement: spec, step: l.newStep(trace.Replace, entry), entry: entry}
	return task{step: r.step, run: r.replace, estimate: r.estimate}
}

func (r *replacer) replace() error {
	if r.Source == nil && r.SourceValue == nil || r.Targets == nil {
		return failure(r.step.At, "give it both", "a replacement needs a source and targets")
	}
	if err := r.findSource(); err != nil {
		return err
	}
	// The source's options must be valid even if no target selects anything.
	if err := r.filter([]*types.TargetSelector{}); err != nil {
		return err
	}
	for i, target := range r.Targets {
		if err := r.replaceIn(target, item(r.entry, "targets", i)); err != nil {
			return err
		}
	}
	return nil
}

func (r *replacer) findSource() error {
	if r.Source == nil {
		r.source, r.value = r.entry.Setting("sourceValue"), &kyaml.Node{Kind: kyaml.ScalarNode, Value: *r.SourceValue}
		return nil
	}
	literal := resid.ResId{Name: regexp.QuoteMeta(r.Source.Name), Gvk: resid.Gvk{Kind: regexp.QuoteMeta(r.Source.Kind)}}
	sources := slices.DeleteFunc(slices.Clone(r.objects.mayMatch(&types.Selector{ResId: literal})), func(o *object) bool {
		return !o.ever(func(id resid.ResId) bool { return id.IsSelectedBy(r.Source.ResId) })
	})
	text, path := setting(r.entry, "source"), cmp.Or(r.Source.FieldPath, types.DefaultReplacementFieldPath)
	if len(sources) == 0 {
		return failure(text.At, "check its kind, name and namespace", "the source selects no object")
	} else if len(sources) > 1 {
		return failure(text.At, "narrow it to one", "the source selects %s", describeAll(sources))
	}
	value, err := sources[0].res.Pipe(kyaml.Lookup(utils.SmarterPathSplitter(path, ".")...))
	if err != nil || value.IsNilOrEmpty() {
		return failure(setting(text, "fieldPath").At, "check the path; write a key that has dots as [a.b]", "%s has no %s", describeAll(sources), path)
	}
	// kustomize cuts a part out once. A whole value changes along with the source, if that is a target too.
	if r.Source.Options != nil && r.Source.Options.Delimiter != "" {
		value = value.Copy()
	}
	r.source, r.value = followFieldPath(sources[0].facts.Root, path), value.YNode()
	return nil
}

// filter has the library copy the value to some objects.
func (r *replacer) filter(targets []*types.TargetSelector, objects ...*kyaml.RNode) error {
	spec := types.Replacement{SourceValue: r.SourceValue, Targets: targets}
	if r.Source != nil {
		standIn := kyaml.NewMapRNode(&map[string]string{kyaml.KindField: standInKind})
		standIn.YNode().Content = append(standIn.YNode().Content, &kyaml.Node{Kind: kyaml.ScalarNode, Value: "value"}, r.value)
		spec.Source = &types.SourceSelector{ResId: resid.NewResIdKindOnly(standInKind, ""), FieldPath: "value", Options: r.Source.Options}
		objects = append(objects, standIn)
	}
	_, err := replacement.Filter{Replacements: []types.Replacement{spec}}.Filter(objects)
	return err
}

func (r *replacer) replaceIn(target *types.TargetSelector, text *trace.Node) error {
	if target == nil || target.Select == nil {
		return failure(text.At, "say which objects it means under 'select'", "this target selects nothing")
	}
	objects, err := r.objects.replaced(target)
	if err != nil {
		return explain(err, text.At, "the target cannot be used", "")
	}
	if len(objects) == 0 {
		unrejected, _ := r.objects.replaced(&types.TargetSelector{Select: target.Select})
		miss := r.miss(text.At, target.Select, everyName)
		miss.Rejected = len(unrejected) > 0
		r.step.Misses = append(r.step.Misses, miss)
	}
	r.step.Partial = r.step.Partial || target.Options != nil && target.Options.Delimiter != ""
	op := operation{step: r.step, edit: r.edit(text.At), run: func(o *object) error { return r.write(o, target, text) }}
	// One after the other, since the source may be among them.
	for one := range slices.Chunk(objects, 1) {
		if err := r.apply(op, one); err != nil {
			return err
		}
	}
	return nil
}

func (r *replacer) write(o *object, target *types.TargetSelector, text *trace.Node) error {
	paths := target.FieldPaths
	if len(paths) == 0 {
		paths = []string{types.DefaultReplacementFieldPath}
	}
	for i, path := range paths {
		at := item(text, "fieldPaths", i).At
		for range copiesAt(o.facts.Root, utils.SmarterPathSplitter(path, ".")) {
			if err := r.parser.Copy(r.value, &o.spare, at); err != nil {
				return err
			}
		}
		err := r.filter([]*types.TargetSelector{{
			Select: &types.Selector{}, Reject: []*types.Selector{{ResId: resid.NewResIdKindOnly(standInKind, "")}},
			FieldPaths: []string{path}, Options: target.Options,
		}}, &o.res.RNode)
		if err != nil && strings.Contains(err.Error(), `" in replacement target`) {
			return failure(at, "check the path, narrow the target, or set options.create", "%s is missing in a target, which selects %s", path, describeAll([]*object{o}))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// copiesAt returns how many values a path writes: one, unless it has a * for all items of a list.
func copiesAt(node *trace.Node, path []string) int {
	star := slices.Index(path, "*")
	if star < 0 {
		return 1
	}
	copies := 0
	for _, item := range followSteps(node, path[:star]).Items() {
		copies += copiesAt(item, path[star+1:])
	}
	return max(copies, 1)
}

func (r *replacer) edit(at manifest.Position) yamldoc.Edit {
	copiesSecret := r.source.HoldsSecret()
	return yamldoc.Edit{Secret: func(string) bool { return copiesSecret }, Source: func(_ []string, written *trace.Node) *trace.Node {
		source := &trace.Node{Kind: written.Kind, At: at, Value: written.Value}
		source.SetTyped(written.Typed())
		if r.source.Is(trace.String) && (written.Is(trace.Number) || written.Is(trace.Bool)) {
			source.SetTyped(cmp.Or(written.Typed(), written.Value))
		}
		return source
	}}
}

// followFieldPath returns the value at a replacement's field path, or the deepest one that can be found on the way.
func followFieldPath(node *trace.Node, fieldPath string) *trace.Node {
	return followSteps(node, utils.SmarterPathSplitter(fieldPath, "."))
}

func followSteps(node *trace.Node, steps []string) *trace.Node {
	for _, part := range steps {
		next := node.Follow(part)
		if key, value, err := kyaml.SplitIndexNameValue(part); err == nil && kyaml.IsListIndex(part) {
			next = node.Item(slices.IndexFunc(node.Items(), func(item *trace.Node) bool { return item.Get(key).Text() == value }))
		}
		if next == nil {
			break
		}
		node = next
	}
	return node
}
