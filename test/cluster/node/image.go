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

	"github.com/kubectl-kz/kubectl-kz/test/cluster/sandbox"
)

type image struct {
	name, id string // in full: repository:tag and repository@digest
	command  []string
	files    []sandbox.Mount
	folders  []string
	user     int64
}

// images are all that the node has.
type images struct {
	busybox *image
	all     []*image
}

// rustCat behaves as the cat of uutils, which exits with the number of files that it could not read.
const rustCat = `#!/bin/sh
failed=0
for file; do
	{ error=$(/bin/cat "$file" 2>&1 >&3); } 3>&1 || { failed=$((failed + 1)); echo "cat: $file: ${error##*: }" >&2; }
done
exit $failed
`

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
	bin, passwd, cat := filepath.Join(dir, "bin"), filepath.Join(dir, "passwd"), filepath.Join(dir, "cat")
	errs := []error{
		os.MkdirAll(bin, 0o755),
		os.WriteFile(filepath.Join(bin, "busybox"), program, 0o755),
		os.WriteFile(cat, []byte(rustCat), 0o755),
		os.WriteFile(passwd, []byte("root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/home:/bin/false\n"), 0o644),
	}
	for applet := range strings.FieldsSeq(string(applets)) {
		if applet != "busybox" {
			errs = append(errs, os.Symlink("busybox", filepath.Join(bin, applet)))
		}
	}
	errs = append(errs, addMissingApplets(bin))
	var built images
	build := func(name, command string, user int64, files ...sandbox.Mount) *image {
		repository, _, _ := strings.Cut(name, ":")
		id := fmt.Sprintf("%s@sha256:%x", repository, sha256.Sum256(append([]byte(name), program...)))
		built.all = append(built.all, &image{name: name, id: id, command: []string{command}, files: files, user: user})
		return built.all[len(built.all)-1]
	}
	mount := func(source, target string) sandbox.Mount {
		return sandbox.Mount{Source: source, Target: target, ReadOnly: true}
	}
	binary := filepath.Join(bin, "busybox")
	built.busybox = build("docker.io/library/busybox:1.35", "sh", 0, mount(bin, "/bin"), mount(binary, "/usr/bin/env"), mount(passwd, "/etc/passwd"))
	built.busybox.folders = []string{"/home", "/root", "/var/www"}
	build("kz.test/noshell:1", "/httpd", 0, mount(binary, "/httpd"))
	build("kz.test/nonroot:1", "/httpd", 65532, mount(binary, "/httpd"))
	build("kz.test/uutils:1", "sh", 0, mount(bin, "/bin"), mount(cat, "/usr/bin/cat"))
	return built, errors.Join(errs...)
}

// helper describes a container of the node's own.
func (i images) helper(network *sandbox.Network, command ...string) sandbox.Spec {
	return sandbox.Spec{
		Command: command, Dir: "/", Hostname: Name, Network: network,
		Mounts: append([]sandbox.Mount{}, i.busybox.files...), User: sandbox.User{UID: 65535, GID: 65535},
	}
}
