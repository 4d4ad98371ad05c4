package lint

import (
	"cmp"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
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
			c.checkImages(object, slices.Concat(template, []string{"spec", list}))
		}
	}
}

// checkImages goes back through an object's history to the step that added each container with no image.
func (c *checker) checkImages(object *trace.Object, list []string) {
	var bare []string
	for _, container := range object.Root.Get(list...).Items() {
		if container.Name() != "" && container.Get("image").Text() == "" {
			bare = append(bare, container.Name())
		}
	}
	for i := len(object.History) - 1; i >= 0 && len(bare) > 0; i-- {
		change := object.History[i]
		before, after := orderOf(change.Before.Get(list...)), orderOf(change.After.Get(list...))
		var names []string
		for _, other := range before.list.Items() {
			names = append(names, other.Name())
		}
		had := cmp.Or(some(names), "none")
		bare = slices.DeleteFunc(bare, func(name string) bool {
			if !before.has(name) && after.has(name) && change.Step.Directive.IsPatch() {
				c.report(addedContainerAt(change, after.list.Item(after.index[name])), "use the name of a container that it has, narrow the patch's target, or give an image",
					"the patch adds a container %s with no image to %s, which had %s", name, object.Root.Ref(), had)
			}
			return !before.has(name)
		})
	}
}

func addedContainerAt(change *trace.Change, container *trace.Node) manifest.Position {
	if change.Step.Patch.Role == trace.JSONPatch {
		return slices.MinFunc(container.Fields(), func(a, b *trace.Node) int { return a.At.Line - b.At.Line }).At
	}
	return container.At
}
