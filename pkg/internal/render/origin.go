package render

import (
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/yamldoc"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// With any buildMetadata in the root, kustomize annotates each object with its origin and its transformers all along the
// way. It takes out what was not asked for only at the end.

// originOf returns the origin of a path that the layer names, or nil if origins are not tracked.
func (l *layer) originOf(path string) *resource.Origin {
	if l.origin == nil {
		return nil
	}
	return l.origin.Append(path)
}

// as returns the layer in the role of one of the built-in plugins that its fields configure.
func (l *layer) as(kind string) *layer {
	if l.origin == nil {
		return l
	}
	origin := &resource.Origin{Repo: l.origin.Repo, Ref: l.origin.Ref, ConfiguredIn: filepath.Join(l.origin.Path, l.k.name)}
	origin.ConfiguredBy.APIVersion, origin.ConfiguredBy.Kind = konfig.BuiltinPluginApiVersion, kind
	return l.acting(origin)
}

func (l *layer) acting(actor *resource.Origin) *layer {
	acting := *l
	acting.actor = actor
	return &acting
}

// annotateRead gives the objects of a file their origin.
func (l *layer) annotateRead(objects []yamldoc.Object, path string) error {
	if l.origin == nil {
		return nil
	}
	origin, err := l.originOf(path).String()
	for i := 0; err == nil && i < len(objects); i++ {
		single := l.factory.FromResource(&resource.Resource{RNode: *objects[i].Node})
		err = single.AnnotateAll(yamldoc.OriginAnnotation, origin)
	}
	return err
}

// annotateGenerated gives an object the generator at work as its origin, unless it has one.
func (l *layer) annotateGenerated(res *resource.Resource) error {
	if l.actor == nil {
		return nil
	}
	return l.factory.FromResource(res).AddOriginAnnotation(l.actor)
}

// annotated adds to the tasks of the transformer at work one that names it on every object.
func (l *layer) annotated(tasks ...task) []task {
	if l.actor == nil {
		return tasks
	}
	step := &trace.Step{Directive: trace.BuildMetadata, At: place(l.k.file.Name), Layer: l.facts}
	return append(slices.Clip(tasks), task{step: step, run: func() error {
		// Unless something can see the list of transformers, only an object that was touched can come out differently.
		seen := l.opts.Plugins || slices.Contains(l.buildMetadata, types.TransformerAnnotations)
		objects := slices.DeleteFunc(slices.Clone(l.objects.all()), func(o *object) bool { return o.annotated && !seen })
		err := l.apply(operation{step: step, edit: yamldoc.Edit{InPlace: true}, run: alone(annotator{l.actor, seen})}, objects)
		for _, o := range objects {
			o.annotated = true
		}
		return err
	}})
}

// annotator names a transformer on an object, or as the origin of one that has none.
type annotator struct {
	transformer *resource.Origin
	keepList    bool
}

func (a annotator) Transform(objects resmap.ResMap) error {
	if err := objects.AddTransformerAnnotation(a.transformer); err != nil || a.keepList {
		return err
	}
	return objects.RemoveTransformerAnnotations()
}
