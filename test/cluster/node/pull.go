package node

import (
	"fmt"
	"strings"
	"time"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
)

// flakyImage is busybox behind a registry that fails each container's first pull. The tag says how.
const flakyImage = "kz.test/flaky:"

// flakyPulls holds containerd's words for those failures, by tag.
var flakyPulls = map[string]string{
	"504":    `Unknown desc = failed to pull and unpack image "IMAGE": failed to resolve reference "IMAGE": unexpected status from HEAD request to https://kz.test/v2/flaky/manifests/504: 504 Gateway Time-out`,
	"522":    `Unknown desc = failed to pull and unpack image "IMAGE": failed to copy: httpReadSeeker: failed open: unexpected status code https://kz.test/v2/flaky/blobs/sha256:5cc8: 522 `,
	"stream": `Unknown desc = failed to pull and unpack image "IMAGE": failed to copy: stream error: stream ID 5; INTERNAL_ERROR; received from peer`,
	"race":   `NotFound desc = failed to pull and unpack image "IMAGE": failed to extract layer sha256:5cc8: failed to get reader from content store: content digest sha256:5cc8: not found`,
}

const absentPull = `NotFound desc = failed to pull and unpack image "IMAGE": failed to resolve reference "IMAGE": IMAGE: not found`

// pull finds the container's image, or says why the container has to wait.
func (p *pod) pull(c *container) (*image, *corev1.ContainerStateWaiting) {
	name := c.spec.Image
	named, err := reference.ParseDockerRef(name)
	if err != nil {
		message := fmt.Sprintf("Failed to apply default image tag %q: couldn't parse image name %q: %v", name, name, err)
		p.warn(c, "InspectFailed", "%s", message)
		return nil, waiting("InvalidImageName", message)
	}
	for _, found := range p.node.images.all {
		if named.String() == found.name || named.String() == found.id {
			p.note(c, "Pulled", "Container image %q already present on machine", name)
			return found, nil
		}
	}
	if c.spec.ImagePullPolicy == corev1.PullNever {
		message := fmt.Sprintf("Container image %q is not present with pull policy of Never", name)
		p.warn(c, "ErrImageNeverPull", "%s", message)
		return nil, waiting("ErrImageNeverPull", message)
	}
	failure, flaky := flakyPulls[strings.TrimPrefix(named.String(), flakyImage)]
	if !flaky {
		failure = absentPull
	}
	cause := "rpc error: code = " + strings.ReplaceAll(failure, "IMAGE", named.String())
	if time.Now().Before(c.nextPull) {
		p.note(c, "BackOff", "Back-off pulling image %q", name)
		return nil, waiting("ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q: ErrImagePull: %s", name, cause))
	}
	p.note(c, "Pulling", "Pulling image %q", name)
	if flaky && c.pullDelay > 0 {
		p.note(c, "Pulled", "Successfully pulled image %q", name)
		pulled := *p.node.images.busybox
		pulled.name = named.String()
		return &pulled, nil
	}
	c.pullDelay = doubled(c.pullDelay, firstBackOff, longestBackOff)
	c.nextPull = time.Now().Add(c.pullDelay)
	p.warn(c, "Failed", "Failed to pull image %q: %s", name, cause)
	return nil, waiting("ErrImagePull", cause)
}
