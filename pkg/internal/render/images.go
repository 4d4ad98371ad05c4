package render

import (
	"regexp"
	"slices"
	"strings"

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
	return task{step: step, run: func() error {
		pattern, invalid := regexp.Compile("^" + image.Name + "(:[a-zA-Z0-9_.{}-]*)?(@sha256:[a-zA-Z0-9_.{}-]*)?$")
		var (
			affected []*object
			matched  bool
		)
		for _, o := range reach.mayMatch(l.objects, image.Name) {
			found := reach.of(o.facts.Root)
			if invalid != nil && len(found.texts) > 0 {
				return failure(step.At, "write the image's name; kustomize reads it as a regular expression", "%q cannot match an image", image.Name)
			}
			matches := slices.ContainsFunc(found.texts, pattern.MatchString)
			if matched = matched || matches; matches || found.irregular {
				affected = append(affected, o)
			}
		}
		if !matched {
			step.Misses = []trace.Miss{{At: step.At, Target: trace.Target{Name: image.Name}}}
			if l.mayHint() {
				step.Misses[0].Images = reach.all(l.objects)
			}
		}
		defer reach.file(affected)
		setter := &imageSetter{entry: image, pattern: pattern, specs: reach.specs}
		return l.apply(operation{step: step, run: setter.run}, affected)
	}}
}

// imageReach finds the images that the image transformer reaches, and remembers them for the layer's next entry.
type imageReach struct {
	specs types.FsSlice
	known map[*trace.Node]reached
	// byEnding has each object under the endings of its images' names, and an irregular one under "".
	byEnding index[string]
}

// mayMatch returns at least the objects that an entry matches or has to look at, in order.
func (r *imageReach) mayMatch(objects *set, name string) []*object {
	// The name is a regular expression. In most, only dots are more than text, and all of those are in the host.
	ending := name
	if dot := strings.LastIndex(name, "."); dot >= 0 {
		_, ending, _ = strings.Cut(name[dot:], "/")
	}
	if ending = withoutTag(ending); ending == "" || !isLiteral(strings.ReplaceAll(name, ".", "")) {
		return objects.all()
	}
	if r.byEnding == nil {
		r.byEnding = index[string]{}
		r.file(objects.all())
	}
	return r.byEnding.find(ending, "")
}

func (r *imageReach) file(objects []*object) {
	for i := 0; r.byEnding != nil && i < len(objects); i++ {
		o, found := objects[i], r.of(objects[i].facts.Root)
		if delete(r.byEnding[""], o); found.irregular {
			r.byEnding.file(o, "")
		}
		for _, image := range found.texts {
			for ending := withoutTag(image); ending != ""; _, ending, _ = strings.Cut(ending, "/") {
				r.byEnding.file(o, ending)
			}
		}
	}
}

func withoutTag(image string) string {
	start := strings.LastIndex(image, "/") + 1
	if tag := strings.IndexAny(image[start:], ":@"); tag >= 0 {
		return image[:start+tag]
	}
	return image
}

// all returns the images that there are, sorted.
func (r *imageReach) all(objects *set) (images []string) {
	for _, o := range objects.all() {
		images = append(images, r.of(o.facts.Root).texts...)
	}
	slices.Sort(images)
	return slices.Compact(images)
}

func (r *imageReach) of(root *trace.Node) reached {
	found, known := r.known[root]
	gvk := root.GVK()
	if known || gvk.Kind == manifest.CRD.Kind {
		return found
	}
	root.Walk(func(node *trace.Node, _ trace.Trail) bool {
		if listsContainers(node.Key) {
			for _, container := range node.Items() {
				found.irregular = found.irregular || !container.Is(trace.Map)
				found.follow(container.Get(imageField), nil)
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
