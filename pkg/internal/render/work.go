package render

import (
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// Work is counted in the time that a patch takes to pass one value of an object.
const (
	// A build may do freeWork, and beyond that as much as maxPasses patches on all of its objects.
	freeWork  = 10_000_000
	maxPasses = 100

	workPerObject = 25
	workPerWrite  = 5
	workPerTest   = 2
	// Any step but a patch only glances at the values that it leaves alone.
	glancesPerWork = 20
	// The library searches all labels and annotations for each of them.
	searchesPerWork = 64
)

// withoutSearches are the steps whose time grows only in step with an object's labels and annotations.
var withoutSearches = []trace.Directive{trace.Namespace, trace.NamePrefix, trace.NameSuffix, trace.HashSuffix, trace.NameReference, trace.Finish}

// work bounds what few lines can multiply: many steps on many objects, or a large value that goes into each.
type work struct{ done, earned int }

func (w *work) add(other work) { w.done, w.earned = w.done+other.done, w.earned+other.earned }

// spend counts work before it is done.
func (w *work) spend(amount int, at manifest.Position) error {
	if w.done += amount; w.done <= freeWork+w.earned {
		return nil
	}
	return failure(at, "use fewer or smaller entries, narrow their targets, or split the overlay",
		"the build goes past its limit of work here: %d passes over each object, and %d values more", maxPasses, freeWork)
}

// foresee refuses tasks that would pass the limit, before the first of them runs.
func (w work) foresee(tasks []task) error {
	// Few tasks meet the limit soon enough by themselves.
	const few = 20
	for i := 0; len(tasks) > few && i < len(tasks); i++ {
		if t := tasks[i]; t.estimate != nil {
			if err := w.spend(t.estimate(), t.step.At); err != nil {
				return err
			}
		}
	}
	return nil
}

// weight is what an object, or the text of a step, adds to the work.
type weight struct{ values, searches, depth int }

func weigh(root *trace.Node) (w weight) {
	root.Walk(func(node *trace.Node, above trace.Trail) bool {
		w.values, w.depth = w.values+node.Size(), max(w.depth, len(above))
		if width := len(node.Children); width > searchesPerWork && slices.Contains([]string{"labels", "annotations", "pairs", "commonLabels", "commonAnnotations"}, node.Key) {
			w.searches += width * width / searchesPerWork
		}
		return true
	})
	return w
}

// workOn returns the work of doing an operation to some objects.
func (op operation) workOn(objects []*object) (total int) {
	text, share := weigh(op.writes), glancesPerWork
	if op.patch != nil {
		text, share = weigh(op.patch), 1
	}
	searches := op.step == nil || !slices.Contains(withoutSearches, op.step.Directive)
	for _, o := range objects {
		total += workPerObject + o.weight.values/share + workPerWrite*text.values + text.searches
		if searches {
			total += o.weight.searches
		}
	}
	return total
}

// estimatePatch returns the work of a patch on the objects as they are now. A faulty target is reported in its turn.
func (l *layer) estimatePatch(patch *trace.Node, target *types.Selector) int {
	objects, _ := l.objects.selected(target)
	return workPerTest*len(l.objects.mayMatch(target)) + operation{patch: patch}.workOn(objects)
}

func (l *layer) estimateMerge(patches []mergePatch, target *types.Selector) (total int) {
	for _, patch := range patches {
		if target != nil {
			total += l.estimatePatch(patch.text, target)
		} else {
			total += operation{patch: patch.text}.workOn(l.objects.everHolding(patch.res.OrgId()))
		}
	}
	return total
}

func (r *replacer) estimate() (total int) {
	for _, target := range r.Targets {
		if target != nil && target.Select != nil {
			objects, _ := r.objects.replaced(target)
			total += workPerTest*len(r.objects.mayMatch(target.Select)) + operation{}.workOn(objects)
		}
	}
	return total
}
