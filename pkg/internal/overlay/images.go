package overlay

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Images are set on top of an overlay, as one more layer with 'images' would.
type Images struct {
	// Given must each match an image of the overlay. One with an empty Ref sets nothing, and ends an inherited one.
	Given []record.Image
	// Inherited are those of the release's current revision. One that no longer matches is left out.
	Inherited []record.Image
}

// imageRef has the repository, the tag and the digest of an image.
var imageRef = regexp.MustCompile(`^((?:[\w.-]+(?::\d+)?/)?[a-z0-9][a-z0-9._/-]*)(?::(\w[\w.-]{0,127}))?(?:@([a-z0-9]+:[0-9a-f]{32,}))?$`)

// ParseImage reads NAME=REF.
func ParseImage(text string) (record.Image, error) {
	name, ref, found := strings.Cut(text, "=")
	switch {
	case !found || name == "":
		return record.Image{}, errors.New("write it as NAME=REF, such as shop=registry.example.com/shop:1.2")
	case ref != "" && !imageRef.MatchString(ref):
		return record.Image{}, fmt.Errorf("%q is not an image; write it as REPOSITORY:TAG or REPOSITORY@DIGEST", ref)
	}
	return record.Image{Name: name, Ref: ref}, nil
}

// splitRef takes a text that is no image for a repository, which the server or the kubelet will then refuse.
func splitRef(ref string) (repository, tag, digest string) {
	if parts := imageRef.FindStringSubmatch(ref); parts != nil {
		return parts[1], parts[2], parts[3]
	}
	return ref, "", ""
}

// Unmentioned returns the inherited images for which none is given.
func (i Images) Unmentioned() []record.Image {
	return slices.DeleteFunc(slices.Clone(i.Inherited), func(image record.Image) bool { return hasImage(i.Given, image.Name) })
}

// toSet returns the images in the order of their names. Of two that are given for one name, the later wins.
func (i Images) toSet() []record.Image {
	all := slices.Concat(i.Inherited, i.Given)
	slices.Reverse(all)
	slices.SortStableFunc(all, func(a, b record.Image) int { return cmp.Compare(a.Name, b.Name) })
	all = slices.CompactFunc(all, func(a, b record.Image) bool { return a.Name == b.Name })
	return slices.DeleteFunc(all, func(image record.Image) bool { return image.Ref == "" })
}

func (i Images) entries() (entries []types.Image) {
	for _, image := range i.toSet() {
		repository, tag, digest := splitRef(image.Ref)
		entries = append(entries, types.Image{Name: image.Name, NewName: repository, NewTag: tag, Digest: digest})
	}
	return entries
}

// matched returns the images that a render has set, or an error for a given one that matched nothing.
func (i Images) matched(result *render.Result) (matched []record.Image, err error) {
	for _, image := range i.toSet() {
		if misses := result.Images[image.Name].Misses; len(misses) == 0 {
			matched = append(matched, image)
		} else if hasImage(i.Given, image.Name) {
			return nil, noSuchImage(misses[0])
		}
	}
	return matched, nil
}

func noSuchImage(miss trace.Miss) error {
	var names []string
	for _, image := range miss.Images {
		repository, _, _ := splitRef(image)
		names = append(names, repository)
	}
	slices.Sort(names)
	if len(names) == 0 {
		return fmt.Errorf("cannot set the image %s, because the overlay has no image; check the overlay's path", miss.Target.Name)
	}
	return fmt.Errorf("cannot set the image %s, because the overlay has none of that name; use a name as 'build' prints it: %s",
		miss.Target.Name, manifest.Some(slices.Compact(names)))
}

func hasImage(images []record.Image, name string) bool {
	return slices.ContainsFunc(images, func(image record.Image) bool { return image.Name == name })
}
