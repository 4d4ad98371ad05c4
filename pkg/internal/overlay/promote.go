package overlay

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Promoted returns the images that a successful ship was given, each pinned to the digest that its Pods ran.
// It also returns those that it could not pin.
func Promoted(rec *record.Record) (images, unpinned []record.Image, err error) {
	switch {
	case rec.Command != "ship" || rec.DryRun:
		return nil, nil, fmt.Errorf("run %s shipped no overlay; name the record of a ship that is not a dry-run", rec.ID)
	case rec.Outcome != record.Succeeded:
		return nil, nil, fmt.Errorf("the outcome of ship %s is %q; promote only what has passed", rec.ID, rec.Outcome)
	case len(rec.Render.Images) == 0:
		return nil, nil, fmt.Errorf("ship %s was given no --image, so there is nothing to promote; name another record, or drop the flag", rec.ID)
	}
	for _, image := range rec.Render.Images {
		switch digests := digestsRun(rec.Pods, image.Ref); {
		case strings.Contains(image.Ref, "@"):
		case len(digests) == 1:
			image.Ref += "@" + digests[0]
		case len(digests) == 0:
			unpinned = append(unpinned, image)
		default:
			return nil, nil, fmt.Errorf("the Pods of ship %s ran %s as different images, %s; choose one, and ship it with --image %s=%[2]s@DIGEST",
				rec.ID, image.Ref, strings.Join(digests, " and "), image.Name)
		}
		images = append(images, image)
	}
	return images, unpinned, nil
}

// digestsRun returns the digests that the containers of an image had. A ref with no tag stands for every tag.
func digestsRun(pods []record.Pod, ref string) (digests []string) {
	for _, pod := range pods {
		for _, container := range pod.Containers {
			repository, _, _ := splitRef(container.Image)
			// An ID with no repository is the node's own, and no registry knows it.
			if _, digest, found := strings.Cut(container.ImageID, "@"); found && (container.Image == ref || repository == ref) {
				digests = append(digests, digest)
			}
		}
	}
	slices.Sort(digests)
	return slices.Compact(digests)
}
