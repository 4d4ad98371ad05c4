// Package tools installs the programs that tests run, from conda-forge into a cache. It changes nothing else on the machine.
package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
)

// Cache is the folder that holds the programs: CLUSTER_CACHE, or a default.
func Cache() string { return cmp.Or(os.Getenv("CLUSTER_CACHE"), "/var/tmp/kz-cluster") }

// PutOnPath puts helm, sops, age and age-keygen first on this process's PATH. It needs no cluster,
// and parallel tests may call it.
func PutOnPath(tb testing.TB) {
	tb.Helper()
	if err := putOnPath(); err != nil {
		tb.Fatal(err)
	}
}

var putOnPath = sync.OnceValue(func() error {
	bin := filepath.Join(Cache(), "helm-4.2.0-sops-3.13.1", "bin")
	if err := Install(context.Background(), filepath.Join(bin, "sops"), "kubernetes-helm=4.2.0", "go-sops=3.13.1", "age"); err != nil {
		return err
	}
	return os.Setenv("PATH", bin+string(filepath.ListSeparator)+os.Getenv("PATH"))
})

// Install makes PREFIX from conda-forge's packages, unless program, which is PREFIX/bin/NAME, exists.
func Install(ctx context.Context, program string, packages ...string) error {
	prefix := filepath.Dir(filepath.Dir(program))
	turn, err := Lock(prefix+".lock", 0) // test packages run side by side
	if err != nil {
		return err
	}
	defer turn.Close()
	if _, err := os.Stat(program); err == nil {
		return nil
	}
	for _, installer := range []string{"micromamba", "mamba", "conda"} {
		if _, err := exec.LookPath(installer); err != nil {
			continue
		}
		fmt.Fprintf(os.Stderr, "Installing %v in %s\n", packages, prefix)
		cmd := exec.CommandContext(ctx, installer, append([]string{"create", "-y", "-q", "-p", prefix, "-c", "conda-forge"}, packages...)...)
		if output, err := cmd.CombinedOutput(); err != nil {
			return errors.Join(fmt.Errorf("%s: %w\n%s", installer, err, output), os.RemoveAll(prefix))
		}
		return nil
	}
	return fmt.Errorf("the tests need conda-forge's %v in %s; put micromamba, mamba or conda on PATH and run this again", packages, prefix)
}

// Lock holds a file lock until the file is closed or the process ends. The flags are added to flock's LOCK_EX.
func Lock(path string, flags int) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|flags); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
