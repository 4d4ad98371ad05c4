package render

import (
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/builtins" //nolint:staticcheck // The only public way to the transformers.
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
			if invalid != nil && len(found.images) > 0 {
				return failure(step.At, "write the image's name; kustomize reads it as a regular expression", "%q cannot match an image", image.Name)
			}
			matches := slices.ContainsFunc(found.images, pattern.MatchString)
			if matched, seen = matched || matches, append(seen, found.images...); matches || found.irregular {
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
	known map[*trace.Node]reachedImages
}

type reachedImages struct {
	images []string
	// irregular is true when the transformer may change or refuse the object even though no image matches.
	irregular bool
}

func (r *imageReach) of(root *trace.Node) reachedImages {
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
		r.known = map[*trace.Node]reachedImages{}
	}
	r.known[root] = found
	return found
}

func (f *reachedImages) follow(node *trace.Node, path []string) {
	switch {
	case node == nil:
	case len(path) == 0:
		f.irregular = f.irregular || !node.Is(trace.String)
		f.images = append(f.images, node.Text())
	case node.Is(trace.List):
		for _, item := range node.Items() {
			f.follow(item, path)
		}
	case node.Is(trace.Map):
		// An empty key or a number is no field's name to the library.
		f.irregular = f.irregular || strings.Trim(path[0], "0123456789[]-*") == "" || path[0][0] == '['
		f.follow(node.Get(strings.TrimSuffix(path[0], "[]")), path[1:])
	default:
		f.irregular = true
	}
}

// splitSpecPath splits a field spec's path at each slash that no backslash escapes.
func splitSpecPath(path string) []string {
	const escaped = "\x00"
	keys := strings.Split(strings.ReplaceAll(strings.TrimPrefix(path, "/"), `\/`, escaped), "/")
	for i, key := range keys {
		keys[i] = strings.ReplaceAll(key, escaped, "/")
	}
	return keys
}
