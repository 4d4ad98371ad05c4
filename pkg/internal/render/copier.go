package render

import (
	"slices"

	"sigs.k8s.io/kustomize/api/resource"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/yamldoc"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// copier copies all of an accumulation that a later step may change. Snapshots and files never change.
type copier struct {
	nodes   yamldoc.Copier
	objects map[*object]*object
	facts   map[*trace.Object]*trace.Object
	steps   map[*trace.Step]*trace.Step
	changes map[*trace.Change]*trace.Change
}

func newCopier() *copier {
	return &copier{yamldoc.Copier{}, map[*object]*object{}, map[*trace.Object]*trace.Object{}, map[*trace.Step]*trace.Step{}, map[*trace.Change]*trace.Change{}}
}

// accumulation returns what [layer.takeIn] needs of an accumulation.
func (c *copier) accumulation(of *accumulation) *accumulation {
	a := *of
	a.objects = &set{list: mapped(of.objects.list, c.object)}
	a.trace = &trace.Trace{Files: slices.Clip(of.trace.Files), Steps: mapped(of.trace.Steps, c.step)}
	a.deleted = mapped(of.deleted, c.candidate)
	a.vars = mapped(of.vars, func(v variable) variable {
		v.object = c.object(v.object)
		return v
	})
	return &a
}

func (c *copier) object(of *object) *object {
	return copyOnce(c.objects, of, func(o *object) {
		o.res, o.facts = &resource.Resource{RNode: *c.nodes.Copy(&of.res.RNode)}, c.traced(of.facts)
	})
}

func (c *copier) traced(of *trace.Object) *trace.Object {
	return copyOnce(c.facts, of, func(o *trace.Object) { o.History = mapped(of.History, c.change) })
}

func (c *copier) change(of *trace.Change) *trace.Change {
	return copyOnce(c.changes, of, func(change *trace.Change) { change.Step, change.Object = c.step(of.Step), c.traced(of.Object) })
}

func (c *copier) step(of *trace.Step) *trace.Step {
	return copyOnce(c.steps, of, func(step *trace.Step) {
		step.Changes = mapped(of.Changes, c.change)
		step.Misses = mapped(of.Misses, func(miss trace.Miss) trace.Miss {
			miss.Among, miss.Deleted = mapped(miss.Among, c.candidate), mapped(miss.Deleted, c.candidate)
			return miss
		})
	})
}

func (c *copier) candidate(of trace.Candidate) trace.Candidate {
	of.Object = c.traced(of.Object)
	return of
}

// copyOnce returns the one copy of a value. deepen replaces the pointers in a new copy, which may lead back to it.
func copyOnce[T any](copies map[*T]*T, of *T, deepen func(*T)) *T {
	if of != nil && copies[of] == nil {
		copies[of] = new(*of)
		deepen(copies[of])
	}
	return copies[of]
}

func mapped[T any](list []T, change func(T) T) []T {
	list = slices.Clone(list)
	for i, item := range list {
		list[i] = change(item)
	}
	return list
}
