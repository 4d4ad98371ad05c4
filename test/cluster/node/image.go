package node

import (
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-kz/kubectl-kz/test/cluster/sandbox"
)

type image struct {
	name, id string // in full: repository:tag and repository@digest
	command  []string
	files    []sandbox.Mount
	folders  []string
}

// images are all that the node has. There is no registry to pull another from.
type images struct{ busybox, noShell *image }

// The real image has these applets, and Debian's build of busybox does not.
//
//go:embed applets
var missingApplets embed.FS

func addMissingApplets(bin string) error {
	scripts, err := missingApplets.ReadDir("applets")
	for _, script := range scripts {
		path := filepath.Join(bin, script.Name())
		if _, absent := os.Lstat(path); absent != nil {
			text, readErr := missingApplets.ReadFile("applets/" + script.Name())
			err = errors.Join(err, readErr, os.WriteFile(path, text, 0o755))
		}
	}
	return err
}

func buildImages(ctx context.Context, dir, busybox string) (images, error) {
	program, err := os.ReadFile(busybox)
	if err != nil {
		return images{}, err
	}
	applets, err := exec.CommandContext(ctx, busybox, "--list").Output()
	if err != nil {
		return images{}, fmt.Errorf("listing busybox's applets: %w", err)
	}
	bin, passwd := filepath.Join(dir, "bin"), filepath.Join(dir, "passwd")
	errs := []error{
		os.MkdirAll(bin, 0o755),
		os.WriteFile(filepath.Join(bin, "busybox"), program, 0o755),
		os.WriteFile(passwd, []byte("root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/home:/bin/false\n"), 0o644),
	}
	for applet := range strings.FieldsSeq(string(applets)) {
		if applet != "busybox" {
			errs = append(errs, os.Symlink("busybox", filepath.Join(bin, applet)))
		}
	}
	errs = append(errs, addMissingApplets(bin))
	build := func(name, command string, files ...sandbox.Mount) *image {
		named, err := reference.ParseDockerRef(name)
		if err != nil {
			errs = append(errs, err)
			return nil
		}
		id := fmt.Sprintf("%s@sha256:%x", named.Name(), sha256.Sum256(append([]byte(name), program...)))
		return &image{name: named.String(), id: id, command: []string{command}, files: files}
	}
	built := images{
		busybox: build("busybox:1.35", "sh",
			sandbox.Mount{Source: bin, Target: "/bin", ReadOnly: true},
			sandbox.Mount{Source: filepath.Join(bin, "busybox"), Target: "/usr/bin/env", ReadOnly: true},
			sandbox.Mount{Source: passwd, Target: "/etc/passwd", ReadOnly: true}),
		noShell: build("kz.test/noshell:1", "/httpd",
			sandbox.Mount{Source: filepath.Join(bin, "busybox"), Target: "/httpd", ReadOnly: true}),
	}
	built.busybox.folders = []string{"/home", "/root", "/var/www"}
	return built, errors.Join(errs...)
}

// helper describes a container of the node's own.
func (i images) helper(network *sandbox.Network, command ...string) sandbox.Spec {
	return sandbox.Spec{
		Command: command, Dir: "/", Hostname: Name, Network: network,
		Mounts: append([]sandbox.Mount{}, i.busybox.files...), User: sandbox.User{UID: 65535, GID: 65535},
	}
}

// pull finds the container's image, or says why the container has to wait.
func (p *pod) pull(c *container) (*image, *corev1.ContainerStateWaiting) {
	name := c.spec.Image
	named, err := reference.ParseDockerRef(name)
	if err != nil {
		message := fmt.Sprintf("Failed to apply default image tag %q: couldn't parse image name %q: %v", name, name, err)
		p.warn(c, "InspectFailed", "%s", message)
		return nil, waiting("InvalidImageName", message)
	}
	for _, found := range []*image{p.node.images.busybox, p.node.images.noShell} {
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
	cause := fmt.Sprintf("rpc error: code = NotFound desc = failed to pull and unpack image %q: "+
		"failed to resolve reference %[1]q: %[1]s: not found", named.String())
	if time.Now().Before(c.nextPull) {
		p.note(c, "BackOff", "Back-off pulling image %q", name)
		return nil, waiting("ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q: ErrImagePull: %s", name, cause))
	}
	c.pullDelay = doubled(c.pullDelay, firstBackOff, longestBackOff)
	c.nextPull = time.Now().Add(c.pullDelay)
	p.note(c, "Pulling", "Pulling image %q", name)
	p.warn(c, "Failed", "Failed to pull image %q: %s", name, cause)
	return nil, waiting("ErrImagePull", cause)
}
