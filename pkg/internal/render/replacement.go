package render

import (
	"cmp"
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
			return nil, failure(entry.At, "make two entries of it, each with its own dash", "this entry has both a path and a replacement")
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

// replacer is one replacement at work.
type replacer struct {
	*layer
	types.Replacement

	step  *trace.Step
	entry *trace.Node
	// selected has the objects of each target.
	selected [][]*object
	// source is the value that is copied, as far as its place and type go.
	source *trace.Node
}

func (l *layer) replacementTask(spec types.Replacement, entry *trace.Node) task {
	r := &replacer{layer: l, Replacement: spec, step: l.newStep(trace.Replace, entry), entry: entry}
	return task{r.step, r.replace}
}

// replace gives the library's filter only the objects that can be its source or targets.
func (r *replacer) replace() error {
	if r.Source == nil && r.SourceValue == nil || r.Targets == nil {
		return failure(r.step.At, "give it both", "a replacement needs a source and targets")
	}
	involved, err := r.findSource()
	if err != nil {
		return err
	}
	if err := r.selectTargets(); err != nil {
		return err
	}
	targets := inOrder(slices.Concat(r.selected...))
	var nodes []*kyaml.RNode
	for _, o := range inOrder(append(involved, targets...)) {
		nodes = append(nodes, &o.res.RNode)
	}
	if _, err := (replacement.Filter{Replacements: []types.Replacement{r.Replacement}}).Filter(nodes); err != nil {
		return r.explain(err, involved)
	}
	if err := r.record(targets); err != nil {
		return err
	}
	return r.noteMisses()
}

func (r *replacer) findSource() ([]*object, error) {
	if r.source = r.entry.Setting("sourceValue"); r.Source == nil {
		return nil, nil
	}
	among := r.objects.all()
	if r.Source.Name != "" {
		among = r.objects.named(r.Source.Name, func(*object) bool { return true })
	}
	sources := slices.DeleteFunc(slices.Clone(among), func(o *object) bool {
		return !o.ever(func(id resid.ResId) bool { return id.IsSelectedBy(r.Source.ResId) })
	})
	switch at := setting(r.entry, "source").At; len(sources) {
	case 0:
		return nil, failure(at, "check its kind, name and namespace", "the source selects no object")
	case 1:
		r.source = followFieldPath(sources[0].facts.Root, cmp.Or(r.Source.FieldPath, types.DefaultReplacementFieldPath))
		return sources, nil
	default:
		return nil, failure(at, "narrow it to one", "the source selects %s", describeAll(sources))
	}
}

// followFieldPath returns the value at a replacement's field path, or the deepest one that can be found on the way.
func followFieldPath(node *trace.Node, fieldPath string) *trace.Node {
	for _, part := range utils.SmarterPathSplitter(fieldPath, ".") {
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

func (r *replacer) selectTargets() error {
	r.selected = make([][]*object, len(r.Targets))
	for i, target := range r.Targets {
		if target == nil || target.Select == nil {
			return failure(r.targetAt(i), "say which objects it means under 'select'", "this target selects nothing")
		}
		var err error
		if r.selected[i], err = r.objects.replaced(target); err != nil {
			return explain(err, r.targetAt(i), "the target cannot be used", "")
		}
		r.step.Partial = r.step.Partial || target.Options != nil && target.Options.Delimiter != ""
	}
	return nil
}

func (r *replacer) targetAt(i int) manifest.Position { return item(r.entry, "targets", i).At }

func (r *replacer) record(targets []*object) error {
	copiesSecret := r.source.HoldsSecret()
	secret := func(string) bool { return copiesSecret }
	for _, o := range targets {
		edit := yamldoc.Edit{Secret: secret, Source: func(path []string, written *trace.Node) *trace.Node {
			source := &trace.Node{At: r.targetAt(r.writerOf(o, path)), Value: written.Value, Typed: written.Typed}
			if r.source.Is(trace.String) && (written.Is(trace.Number) || written.Is(trace.Bool)) {
				source.Typed = cmp.Or(written.Typed, written.Value)
			}
			return source
		}}
		if err := r.apply(operation{step: r.step, edit: edit}, []*object{o}); err != nil {
			return err
		}
	}
	return nil
}

// writerOf returns which of the targets that selected an object is the likeliest to have written at a path.
func (r *replacer) writerOf(o *object, path []string) int {
	writer, most := 0, -1
	for i, target := range r.Targets {
		if _, found := slices.BinarySearchFunc(r.selected[i], o, func(a, b *object) int { return a.order - b.order }); !found {
			continue
		}
		fieldPaths, shared := strings.Join(target.FieldPaths, " "), 0
		for _, key := range path {
			if strings.Contains(fieldPaths, key) {
				shared++
			}
		}
		if shared > most {
			writer, most = i, shared
		}
	}
	return writer
}

// noteMisses notes each target that selected nothing, neither before the replacement nor after what earlier targets changed.
func (r *replacer) noteMisses() error {
	for i, target := range r.Targets {
		if len(r.selected[i]) > 0 {
			continue
		}
		after, err := r.objects.replaced(target)
		unrejected, _ := r.objects.replaced(&types.TargetSelector{Select: target.Select})
		if err != nil {
			return err
		} else if len(after) == 0 {
			miss := r.miss(r.targetAt(i), target.Select, everyName)
			miss.Rejected = len(unrejected) > 0
			r.step.Misses = append(r.step.Misses, miss)
		}
	}
	return nil
}

func (r *replacer) explain(err error, sources []*object) error {
	message := err.Error()
	if strings.Contains(message, "is missing for replacement source") {
		source := setting(r.entry, "source")
		return failure(setting(source, "fieldPath").At, "check the path; write a key that has dots as [a.b]", "%s has no %s", describeAll(sources), r.Source.FieldPath)
	}
	for i, target := range r.Targets {
		for j, path := range target.FieldPaths {
			if len(r.selected[i]) > 0 && strings.Contains(message, `field "`+path+`" in replacement target`) {
				return failure(item(item(r.entry, "targets", i), "fieldPaths", j).At, "check the path, narrow the target, or set options.create",
					"%s is missing in a target, which selects %s", path, describeAll(r.selected[i]))
			}
		}
	}
	return err
}
