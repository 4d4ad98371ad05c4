package lint

import (
	"cmp"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

// containerWithoutImage finds containers that a patch added and nothing gave an image: mostly a name that has changed.
func containerWithoutImage(c *checker) {
	for _, object := range c.Output {
		template, ok := workload.TemplatePath(object.Root.GVK().GroupKind())
		if !ok {
			continue
		}
		for _, list := range []string{"initContainers", "containers"} {
			path := slices.Concat(template, []string{"spec", list})
			for _, container := range object.Root.Get(path...).Items() {
				if container.Name() != "" && container.Get("image").Text() == "" {
					c.reportIfPatchAdded(object, path, container.Name())
				}
			}
		}
	}
}

func (c *checker) reportIfPatchAdded(object *trace.Object, list []string, name string) {
	for _, change := range slices.Backward(object.History) {
		before := change.Before.Get(list...)
		if before.Named(name) != nil {
			continue
		}
		added := change.After.Get(list...).Named(name)
		if !change.Step.Directive.IsPatch() || added == nil {
			return
		}
		var others []string
		for _, other := range before.Items() {
			others = append(others, other.Name())
		}
		at := added.At
		if change.Step.Patch.Role == trace.JSONPatch {
			at = slices.MinFunc(added.Fields(), func(a, b *trace.Node) int { return a.At.Line - b.At.Line }).At
		}
		c.report(at, "use the name of a container that it has, narrow the patch's target, or give an image",
			"the patch adds a container %s with no image to %s, which had %s", name, object.Root.Ref(), cmp.Or(some(others), "none"))
		return
	}
}
