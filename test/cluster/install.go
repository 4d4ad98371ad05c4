package cluster

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/test/tools"
)

type nodeTools struct{ bubblewrap, busybox string }

// install fetches what the cluster lacks into the cache. It changes nothing else on the machine.
func (c Config) install(ctx context.Context) (found nodeTools, err error) {
	lock, err := tools.Lock(filepath.Join(c.Cache, "install.lock"), 0)
	if err != nil {
		return found, err
	}
	defer lock.Close()
	if _, err := exec.LookPath("nsenter"); err != nil {
		return found, errors.New("the test cluster needs nsenter; install util-linux")
	}
	// The quick ones first: they are the ones that can be missing for good.
	if found.bubblewrap, err = c.bubblewrap(ctx); err != nil {
		return found, err
	}
	if found.busybox, err = c.staticBusybox(ctx); err != nil {
		return found, err
	}
	controlPlane := tools.Bundle{
		Prefix: filepath.Dir(c.Bin()), Program: apiServer,
		What: "Kubernetes " + c.Version + ", etcd and kustomize", BuildTime: "about 15 minutes on 2 cores", Build: c.buildControlPlane,
	}
	if c.Version != sourceVersion {
		controlPlane.Packages = []string{"kubernetes-server=" + c.Version, "kubernetes-client=" + c.Version, "etcd", "kustomize=" + kustomizeVersion}
	}
	return found, controlPlane.Install(ctx)
}

// Install fetches or builds the cluster's programs. Start does that too, but a test cannot show how far it has come.
func (c Config) Install(ctx context.Context) error {
	_, err := c.install(ctx)
	return err
}

func (c Config) bubblewrap(ctx context.Context) (string, error) {
	if onPath, err := exec.LookPath("bwrap"); err == nil {
		return onPath, nil
	}
	bundle := tools.Bundle{
		Prefix: filepath.Join(c.Cache, "bubblewrap"), Program: "bwrap", Packages: []string{"bubblewrap"},
		What: "bubblewrap", BuildTime: "a few seconds",
		Build: func(ctx context.Context, bin string) error {
			if err := unpackDebianPackage(ctx, "bubblewrap", filepath.Dir(bin)); err != nil {
				return fmt.Errorf("the test cluster needs bwrap on PATH, and could not fetch Debian's; install bubblewrap: %w", err)
			}
			return os.Rename(filepath.Join(filepath.Dir(bin), "usr", "bin", "bwrap"), filepath.Join(bin, "bwrap"))
		},
	}
	return filepath.Join(bundle.Bin(), "bwrap"), bundle.Install(ctx)
}

// staticBusybox finds a busybox that runs without libraries, or unpacks Debian's.
func (c Config) staticBusybox(ctx context.Context) (string, error) {
	dir := filepath.Join(c.Cache, "busybox")
	onPath, _ := exec.LookPath("busybox") // empty if there is none
	candidates := []string{onPath, filepath.Join(dir, "bin", "busybox"), filepath.Join(dir, "usr", "bin", "busybox")}
	if !slices.ContainsFunc(candidates, isStatic) {
		if err := unpackDebianPackage(ctx, "busybox-static", dir); err != nil {
			return "", fmt.Errorf("the test cluster needs a statically linked busybox on PATH, and could not fetch Debian's: %w", err)
		}
	}
	if found := slices.IndexFunc(candidates, isStatic); found >= 0 {
		return candidates[found], nil
	}
	return "", fmt.Errorf("the package in %s has no statically linked busybox; put one on PATH", dir)
}

// unpackDebianPackage keeps its own package lists, so it needs no root.
func unpackDebianPackage(ctx context.Context, name, dir string) error {
	lists := filepath.Join(dir, "lists")
	if err := os.MkdirAll(filepath.Join(lists, "partial"), 0o755); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Unpacking the package %s\n", name)
	const script = `lists=$1 name=$2
		apt() { apt-get -qq -o Dir::State::Lists="$lists" -o Dir::Cache="$lists" "$@"; }
		apt update && apt download "$name" && dpkg-deb -x "$name"_*.deb . && rm -r "$lists" "$name"_*.deb`
	return run(ctx, dir, "sh", "-c", script, "sh", lists, name)
}

func isStatic(path string) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return !slices.ContainsFunc(file.Progs, func(header *elf.Prog) bool { return header.Type == elf.PT_INTERP })
}

func run(ctx context.Context, dir, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}
