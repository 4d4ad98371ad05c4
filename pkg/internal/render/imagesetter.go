package render

import (
	"regexp"
	"sync"

	"sigs.k8s.io/kustomize/api/filters/filtersutil"
	"sigs.k8s.io/kustomize/api/filters/fsslice"
	"sigs.k8s.io/kustomize/api/filters/imagetag"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

const imageField = "image"

// imageSetter does what the library's image transformer does. That compiles the entry's name twice for each container;
// this asks it once for each image that matches.
type imageSetter struct {
	entry   types.Image
	pattern *regexp.Regexp
	specs   types.FsSlice
	// results has the new text of each image.
	results sync.Map
}

// run passes over all containers, and then over the field specs. As in kustomize, most images are met twice.
func (s *imageSetter) run(o *object) error {
	meta, err := o.res.GetMeta()
	if err != nil || meta.Kind == manifest.CRD.Kind {
		return err
	}
	if err := s.setInContainers(&o.res.RNode); err != nil {
		return err
	}
	return o.res.PipeE(fsslice.Filter{FsSlice: s.specs, SetValue: s.set})
}

func (s *imageSetter) setInContainers(node *yaml.RNode) error {
	if node.YNode().Kind == yaml.SequenceNode {
		return node.VisitElements(s.setInContainers)
	} else if node.YNode().Kind != yaml.MappingNode {
		return nil
	}
	return node.VisitFields(func(field *yaml.MapNode) error {
		err := s.setInContainers(field.Value)
		if err != nil || !listsContainers(field.Key.YNode().Value) || field.Value.YNode().Kind != yaml.SequenceNode {
			return err
		}
		return field.Value.VisitElements(func(container *yaml.RNode) error {
			return container.PipeE(yaml.Get(imageField), yaml.FilterFunc(func(image *yaml.RNode) (*yaml.RNode, error) { return image, s.set(image) }))
		})
	})
}

func listsContainers(key string) bool { return key == "containers" || key == "initContainers" }

func (s *imageSetter) set(image *yaml.RNode) error {
	if err := yaml.ErrorIfInvalid(image, yaml.ScalarNode); err != nil || !s.pattern.MatchString(image.YNode().Value) {
		return err
	}
	text := image.YNode().Value
	result, known := s.results.Load(text)
	if !known {
		holder := yaml.NewMapRNode(&map[string]string{imageField: text})
		filter := imagetag.Filter{ImageTag: s.entry, FsSlice: types.FsSlice{{Path: imageField}}}
		if _, err := filter.Filter([]*yaml.RNode{holder}); err != nil {
			return err
		}
		result, _ = s.results.LoadOrStore(text, holder.Field(imageField).Value.YNode().Value)
	}
	return filtersutil.SetScalar(result.(string))(image)
}
