//go:build linux

package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-kz/kubectl-kz/test/cluster"
	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

const (
	krewVersion = "v0.4.3"
	testVersion = "v9.8.7"
)

func TestMain(m *testing.M) { harness.Main(m, 1) }

// placeholder saves compiling for a platform whose program could not run here anyway.
func placeholder(target platform) ([]byte, error) { return []byte(target.os + "/" + target.arch), nil }

func newRelease(t *testing.T, version string) release {
	t.Helper()
	return release{version: version, checkout: harness.Root(), dir: t.TempDir(), compile: placeholder}
}

func TestKrewInstallsAPluginThatShips(t *testing.T) {
	r, host := newRelease(t, testVersion), platform{runtime.GOOS, runtime.GOARCH}
	r.compile = func(target platform) ([]byte, error) {
		if target == host {
			return r.goBuild(target)
		}
		return placeholder(target)
	}
	store := krewInstall(t, r, writeManifest(t, r), host)

	// Outside the checkout, with krew's folder ahead of any other copy of the plugin.
	home := t.TempDir()
	workspace, err := harness.New(t).NewWorkspace(t.Context(), "krew", home)
	harness.Must(t, err)
	defer func() { harness.Must(t, workspace.Remove(t.Context())) }()
	harness.Must(t, os.CopyFS(filepath.Join(home, "app"), os.DirFS(filepath.Join(r.checkout, "examples"))))
	shell := func(script string) string {
		return run(t, workspace.Env, "sh", "-c", `cd && PATH=$0/../../../bin:$0:$PATH && `+script, store)
	}
	for script, want := range map[string]string{
		"kubectl kz version":                        testVersion,
		"kubectl __complete kz shi":                 "ship",
		"kubectl kz ship app/overlays/prod -o json": `"succeeded"`,
	} {
		if got := shell(script); !strings.Contains(got, want) {
			t.Errorf("%s printed no %s:\n%s", script, want, got)
		}
	}
}

func TestKrewInstallsEveryPlatform(t *testing.T) {
	r := newRelease(t, testVersion)
	manifest := writeManifest(t, r)
	for _, target := range []platform{{"linux", "amd64"}, {"linux", "arm64"}, {"darwin", "amd64"}, {"darwin", "arm64"}, {"windows", "amd64"}} {
		store := krewInstall(t, r, manifest, target)
		name := "kubectl-kz"
		if target.os == "windows" {
			name += ".exe"
		}
		got, err := os.ReadFile(filepath.Join(store, name))
		if want, _ := placeholder(target); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%v got the program of %q: %v", target, got, err)
		}
		if _, err := os.Stat(filepath.Join(store, "LICENSE")); err != nil {
			t.Errorf("%v: %v", target, err)
		}
	}
}

func TestArchivesAreReproducible(t *testing.T) {
	first, err := newRelease(t, testVersion).publish()
	harness.Must(t, err)
	// A second checkout, whose files have other times and modes.
	again := newRelease(t, testVersion)
	again.checkout = t.TempDir()
	run(t, nil, "sh", "-c", `umask 077 && cd "$0" && cp -r --no-preserve=all LICENSE .krew.yaml hack "$1"`, harness.Root(), again.checkout)
	second, err := again.publish()
	harness.Must(t, err)
	if !bytes.Equal(first, second) {
		t.Errorf("the sums differ:\n%s\n%s", first, second)
	}
}

func TestCommittedManifestFollowsTheTemplate(t *testing.T) {
	committed, err := os.ReadFile(filepath.Join(harness.Root(), "plugin.yaml"))
	harness.Must(t, err)
	version := regexp.MustCompile(`(?m)^  version: (.+)$`).FindSubmatch(committed)
	if version == nil {
		t.Fatal("plugin.yaml has no version")
	}
	generated, err := newRelease(t, string(version[1])).publish()
	harness.Must(t, err)
	sums := regexp.MustCompile(`sha256: [0-9a-f]{64}`)
	if !bytes.Equal(sums.ReplaceAll(committed, nil), sums.ReplaceAll(generated, nil)) {
		t.Error("plugin.yaml is not what .krew.yaml gives; run `make dist`")
	}
}

func TestVersionMustSuitKrew(t *testing.T) {
	if _, err := newRelease(t, "1.2").publish(); err == nil || !strings.Contains(err.Error(), "v1.2.3") {
		t.Errorf("got %v, want an error that shows a good version", err)
	}
}

// writeManifest publishes the release, and has krew's own validator read its manifest.
func writeManifest(t *testing.T, r release) string {
	t.Helper()
	manifest, err := r.publish()
	harness.Must(t, err)
	path := filepath.Join(t.TempDir(), "kz.yaml") // the validator wants the plugin's name
	harness.Must(t, os.WriteFile(path, manifest, 0o600))
	run(t, nil, krewTool(t, "validate-krew-manifest"), "-manifest", path, "-skip-install")
	return path
}

// krewInstall installs into a fresh root, and returns the folder that holds the archive's files.
func krewInstall(t *testing.T, r release, manifest string, target platform) string {
	t.Helper()
	archives, err := filepath.Glob(filepath.Join(r.dir, "*_"+target.os+"_"+target.arch+".*"))
	if err != nil || len(archives) != 1 {
		t.Fatalf("want one archive for %v, got %v: %v", target, archives, err)
	}
	root := t.TempDir()
	env := append(os.Environ(), "KREW_ROOT="+root, "KREW_NO_UPGRADE_CHECK=1", "KREW_OS="+target.os, "KREW_ARCH="+target.arch)
	run(t, env, krewTool(t, "krew"), "install", "--manifest="+manifest, "--archive="+archives[0])
	return filepath.Join(root, "store", "kz", r.version)
}

// krewTool builds krew once for the machine. It stays out of go.mod, where it would hold back other modules.
func krewTool(t *testing.T, name string) string {
	t.Helper()
	config, err := cluster.ConfigFromEnv()
	harness.Must(t, err)
	path := filepath.Join(config.Cache, "krew-"+krewVersion, name)
	if _, err := os.Stat(path); err != nil {
		run(t, slices.Concat(os.Environ(), []string{"GOBIN=" + filepath.Dir(path)}), "go", "install", "sigs.k8s.io/krew/cmd/"+name+"@"+krewVersion)
	}
	return path
}

func run(t *testing.T, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = env
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}
