package render

import (
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/builtins"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

func (l *layer) imageEntries() ([]task, error) {
	reach := &imageReach{specs: l.config.Images}
	return collect(l.k.Images, func(i int, image types.Image) ([]task, error) {
		return []task{l.imageTask(image, reach, l.k.entry(i, "images", "imageTags"))}, nil
	})
}

func (l *layer) imageTask(image types.Image, reach *imageReach, entry *trace.Node) task {
	step := l.newStep(trace.Images, entry)
	return task{step, func() error {
		pattern, invalid := regexp.Compile("^" + image.Name + "(:[a-zA-Z0-9_.{}-]*)?(@sha256:[a-zA-Z0-9_.{}-]*)?$")
		var (
			affected []*object
			seen     []string
			matched  bool
		)
		for _, o := range l.objects.all() {
			found := reach.of(o.facts.Root)
			if invalid != nil && len(found.texts) > 0 {
				return failure(step.At, "write the image's name; kustomize reads it as a regular expression", "%q cannot match an image", image.Name)
			}
			matches := slices.ContainsFunc(found.texts, pattern.MatchString)
			if matched, seen = matched || matches, append(seen, found.texts...); matches || found.irregular {
				affected = append(affected, o)
			}
		}
		if !matched {
			slices.Sort(seen)
			step.Misses = []trace.Miss{{At: step.At, Target: trace.Target{Name: image.Name}, Images: slices.Compact(seen)}}
		}
		return l.apply(operation{step: step, run: alone(&builtins.ImageTagTransformerPlugin{ImageTag: image, FieldSpecs: reach.specs})}, affected)
	}}
}

// imageReach finds the images that the image transformer reaches, and remembers them for the layer's next entry.
type imageReach struct {
	specs types.FsSlice
	known map[*trace.Node]reached
}

func (r *imageReach) of(root *trace.Node) reached {
	found, known := r.known[root]
	gvk := root.GVK()
	if known || gvk.Kind == manifest.CRD.Kind {
		return found
	}
	root.Walk(func(node *trace.Node, _ trace.Trail) bool {
		if node.Key == "containers" || node.Key == "initContainers" {
			for _, container := range node.Items() {
				found.irregular = found.irregular || !container.Is(trace.Map)
				found.follow(container.Get("image"), nil)
			}
		}
		return true
	})
	for _, spec := range r.specs {
		if (spec.Group == "" || spec.Group == gvk.Group) && (spec.Version == "" || spec.Version == gvk.Version) && (spec.Kind == "" || spec.Kind == gvk.Kind) {
			found.follow(root, splitSpecPath(spec.Path))
		}
	}
	if r.known == nil {
		r.known = map[*trace.Node]reached{}
	}
	r.known[root] = found
	return found
}
