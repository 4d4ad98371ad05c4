package render

import (
	"slices"

	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/fieldspecs"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/parallel"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/yamldoc"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

const (
	// objectsPerGoroutine is how many objects make a step worth sharing out.
	objectsPerGoroutine = 8
	// sparePerValue lets a JSON patch copy a whole object once for free.
	sparePerValue = 8
)

// accumulation is what a layer has gathered so far. A base has its own; a component works on its parent's.
type accumulation struct {
	objects *set
	config  *fieldspecs.Config
	vars    []variable
	// varPlaces has the entry of each var, by its name.
	varPlaces map[string]manifest.Position
	trace     *trace.Trace
	// deleted are the objects that patches and plugins have removed, as they last were.
	deleted []trace.Candidate
	misses  int
	work    work
}

func (b *build) newAccumulation() *accumulation {
	return &accumulation{objects: newSet(), config: b.configs.Empty, trace: &trace.Trace{}}
}

func (a *accumulation) keepTrace(of *accumulation) {
	a.trace.Files = append(a.trace.Files, of.trace.Files...)
	a.trace.Steps = append(a.trace.Steps, of.trace.Steps...)
}

// declare adds an object that a step has read or made.
func (a *accumulation) declare(step *trace.Step, res *resource.Resource, root *trace.Node) error {
	o := &object{res: res, identities: identify(res), facts: &trace.Object{Source: root.At}, weight: weigh(root)}
	a.work.earned += maxPasses * (workPerObject + o.weight.values)
	o.spare = yamldoc.Spare(sparePerValue * o.weight.values)
	record(&trace.Change{Step: step, Object: o.facts, After: root})
	return a.add(o, step.At)
}

func (a *accumulation) add(o *object, at manifest.Position) error {
	if holder := a.objects.add(o); holder != nil {
		return failure(at, "list it once; to change an object that a base declares, use a patch",
			"%s is declared twice, at %s and at %s", describe(o.id), holder.facts.Source, o.facts.Source)
	}
	return nil
}

func (a *accumulation) checkUnique(at manifest.Position) error {
	if same := a.objects.firstRepeat(); same != nil {
		return failure(at, "give them different names or namespaces", "objects end up with the same kind, namespace and name: %s", describeAll(same))
	}
	return nil
}

func record(change *trace.Change) {
	change.Step.Changes = append(change.Step.Changes, change)
	change.Object.History = append(change.Object.History, change)
	if change.After != nil {
		change.Object.Root = change.After
	}
}

// operation is what a step does to each of some objects.
type operation struct {
	step *trace.Step
	edit yamldoc.Edit
	// patch is the text of the patch, if the step is one.
	patch *trace.Node
	// writes is the text of any other step that puts it into each object.
	writes *trace.Node
	// run changes one object, and must touch no other. It is nil for objects that have been changed already.
	run func(*object) error
}

// apply runs an operation on objects side by side, and records what it changed.
func (l *layer) apply(op operation, objects []*object) error {
	if op.edit.At.File == "" {
		op.edit.At = op.step.At
	}
	if err := l.work.spend(op.workOn(objects), op.edit.At); err != nil {
		return err
	}
	roots, ids := make([]*trace.Node, len(objects)), make([]identities, len(objects))
	err := l.each(len(objects), objectsPerGoroutine, func(i int) error {
		o := objects[i]
		err := parallel.Guard(func() error {
			if op.run != nil {
				if err := op.run(o); err != nil {
					return err
				}
			}
			if !o.res.IsNilOrEmpty() {
				roots[i], ids[i] = op.edit.Apply(o.facts.Root, o.res.YNode()), identify(o.res)
				l.shareKeys(o)
			}
			if roots[i] != o.facts.Root {
				o.weight = weigh(roots[i])
			}
			return yamldoc.CheckNesting(o.weight.depth, op.edit.At)
		})
		switch {
		case err == nil:
			return nil
		case op.step.At.Line == 0:
			return explain(err, o.facts.Source, describe(o.id), "correct the object")
		}
		return explain(err, op.step.At, string(op.step.Directive)+" cannot change "+describeAll(objects[i:i+1]), "correct the entry or the object")
	})
	if err != nil {
		return err
	}
	for i, o := range objects {
		if roots[i] != o.facts.Root || op.patch != nil {
			record(&trace.Change{Step: op.step, Object: o.facts, Before: o.facts.Root, After: roots[i], Patch: op.patch})
		}
		if o.annotated = false; roots[i] == nil {
			l.objects.remove(o)
			l.deleted = append(l.deleted, trace.Candidate{Object: o.facts, Root: o.facts.Root, Names: everyName(o)})
		} else {
			l.objects.rename(o, ids[i])
		}
	}
	return nil
}

// shareKeys saves memory, unless a plugin or a hash may see the lines and columns of the object's nodes.
func (l *layer) shareKeys(o *object) {
	if !l.opts.Plugins && (o.isConfig() || !o.res.NeedHashSuffix()) {
		l.keys.Share(o.res.YNode())
	}
}

// alone adapts a transformer that treats each object on its own.
func alone(transformer resmap.Transformer) func(*object) error {
	return func(o *object) error {
		single := resmap.New()
		if err := single.Append(o.res); err != nil {
			return err
		}
		return transformer.Transform(single)
	}
}

// miss notes that a target selected nothing. names returns those of an object's that the target sees.
func (a *accumulation) miss(at manifest.Position, target *types.Selector, names func(*object) []string) trace.Miss {
	miss := trace.Miss{At: at, Target: trace.Target{
		Group: target.Group, Version: target.Version, Kind: target.Kind, Namespace: target.Namespace, Name: target.Name,
		LabelSelector: target.LabelSelector, AnnotationSelector: target.AnnotationSelector,
	}}
	if miss.Deleted = slices.Clip(a.deleted); isLiteral(target.Name) {
		miss.Deleted = nil
		for _, candidate := range a.deleted {
			if slices.Contains(candidate.Names, target.Name) {
				miss.Deleted = append(miss.Deleted, candidate)
			}
		}
	}
	if a.mayHint() {
		for _, o := range a.objects.all() {
			miss.Among = append(miss.Among, trace.Candidate{Object: o.facts, Root: o.facts.Root, Names: names(o)})
		}
	}
	return miss
}

// mayHint counts a miss, and reports whether it is one of those that say what was there.
func (a *accumulation) mayHint() bool {
	a.misses++
	return a.misses <= trace.MostHints
}

func firstAndCurrentName(o *object) []string { return []string{o.first().Name, o.id.Name} }

func everyName(o *object) []string {
	var names []string
	for _, id := range o.all() {
		names = append(names, id.Name)
	}
	return slices.Compact(names)
}
