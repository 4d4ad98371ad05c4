// Command dist builds the release archives in dist/, and writes plugin.yaml from .krew.yaml.
// The template decides the platforms: each archive that it names is built.
//
// `make dist` runs it, with the build settings that make the result the same on every machine.
package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"text/template"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: dist vX.Y.Z")
	}
	r := release{version: os.Args[1], checkout: ".", dir: "dist"}
	r.compile = r.goBuild
	manifest, err := r.publish()
	if err == nil {
		err = os.WriteFile("plugin.yaml", manifest, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

type platform struct{ os, arch string }

type release struct {
	version, checkout, dir string
	compile                func(platform) ([]byte, error)
}

// publish replaces the archives in r.dir, and returns the krew manifest for them.
func (r release) publish() ([]byte, error) {
	if !regexp.MustCompile(`^v\d+\.\d+\.\d+(-[\w.-]+)?$`).MatchString(r.version) {
		return nil, fmt.Errorf("the version is %q; krew needs one such as v1.2.3", r.version)
	}
	if err := errors.Join(os.RemoveAll(r.dir), os.MkdirAll(r.dir, 0o755)); err != nil {
		return nil, err
	}
	source, err := template.New(".krew.yaml").Funcs(template.FuncMap{"addURIAndSha": r.addURIAndSha}).
		ParseFiles(filepath.Join(r.checkout, ".krew.yaml"))
	if err != nil {
		return nil, err
	}
	manifest := bytes.NewBufferString("# Generated from .krew.yaml by `make dist`. Do not edit.\n")
	err = source.Execute(manifest, struct{ TagName string }{r.version})
	return manifest.Bytes(), err
}

// addURIAndSha stands in for krew-release-bot's function, which would download the archive to hash it.
func (r release) addURIAndSha(url, tag string) (string, error) {
	url = strings.ReplaceAll(url, "{{ .TagName }}", tag)
	name := path.Base(url)
	parts := regexp.MustCompile(`_([a-z]+)_([a-z0-9]+)\.(tar\.gz|zip)$`).FindStringSubmatch(name)
	if parts == nil {
		return "", fmt.Errorf("%s does not end in _OS_ARCH.tar.gz or _OS_ARCH.zip", name)
	}
	log.Print(filepath.Join(r.dir, name))
	files, err := r.files(platform{os: parts[1], arch: parts[2]})
	if err != nil {
		return "", err
	}
	pack := packTar
	if parts[3] == "zip" {
		pack = packZip
	}
	archive, err := pack(files)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("uri: %s\n    sha256: %x", url, sha256.Sum256(archive)), os.WriteFile(filepath.Join(r.dir, name), archive, 0o644)
}

func (r release) files(target platform) ([]file, error) {
	program, compileErr := r.compile(target)
	license, licenseErr := os.ReadFile(filepath.Join(r.checkout, "LICENSE"))
	helper, helperErr := os.ReadFile(filepath.Join(r.checkout, "hack", "kubectl_complete-kz"))
	if err := errors.Join(compileErr, licenseErr, helperErr); err != nil {
		return nil, err
	}
	if target.os == "windows" {
		return []file{{"LICENSE", 0o644, license}, {"kubectl-kz.exe", 0o755, program}}, nil
	}
	return []file{{"LICENSE", 0o644, license}, {"kubectl-kz", 0o755, program}, {"kubectl_complete-kz", 0o755, helper}}, nil
}

func (r release) goBuild(target platform) ([]byte, error) {
	dir, err := os.MkdirTemp("", "kz-dist-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	program := filepath.Join(dir, "kubectl-kz")
	// Without the commit in the binary, committing plugin.yaml does not change the sums in it.
	cmd := exec.CommandContext(context.Background(), "go", "build", "-buildvcs=false", "-o", program,
		"-ldflags=-s -w -buildid= -X github.com/kubectl-kz/kubectl-kz/pkg/cmd.releaseVersion="+r.version, "./cmd/kubectl-kz")
	cmd.Dir, cmd.Env = r.checkout, append(os.Environ(), "GOOS="+target.os, "GOARCH="+target.arch)
	if output, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building for %s/%s: %w\n%s", target.os, target.arch, err, output)
	}
	return os.ReadFile(program)
}
