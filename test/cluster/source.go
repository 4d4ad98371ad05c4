package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/test/tools"
)

// buildControlPlane builds etcd, the Kubernetes servers, kubectl and kustomize from their Go modules.
func (c Config) buildControlPlane(ctx context.Context, bin string) error {
	module := filepath.Dir(bin)
	if err := c.writeModule(ctx, module); err != nil {
		return err
	}
	major, rest, _ := strings.Cut(c.Version, ".")
	minor, _, _ := strings.Cut(rest, ".")
	var variables []string
	for _, versionPackage := range []string{"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"} {
		variables = append(variables, versionPackage+".gitVersion=v"+c.Version, versionPackage+".gitMajor="+major, versionPackage+".gitMinor="+minor)
	}
	for _, name := range []string{apiServer, "kube-controller-manager", "kube-scheduler", "kubectl", "etcd"} {
		command := "k8s.io/kubernetes/cmd/" + name
		if name == "etcd" {
			command = "go.etcd.io/etcd/server/v3" // At the version that Kubernetes asks for.
		}
		if err := tools.Compile(ctx, name, module, bin, "build", "-mod=mod", tools.LinkerFlags(variables...), "-o", filepath.Join(bin, name), command); err != nil {
			return err
		}
	}
	return tools.GoInstall(ctx, bin, "sigs.k8s.io/kustomize/kustomize/v5@v"+kustomizeVersion)
}

// writeModule makes a module that can depend on k8s.io/kubernetes. That one has its libraries in folders of its own
// repository, so each must be replaced with its published version.
func (c Config) writeModule(ctx context.Context, dir string) error {
	var downloaded struct{ GoMod string }
	if err := askGo(ctx, dir, &downloaded, "mod", "download", "-json", "k8s.io/kubernetes@v"+c.Version); err != nil {
		return err
	}
	var upstream struct {
		Go      string
		Replace []struct{ Old struct{ Path string } }
	}
	if err := askGo(ctx, dir, &upstream, "mod", "edit", "-json", downloaded.GoMod); err != nil {
		return err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "module controlplane\n\ngo %s\n\nrequire k8s.io/kubernetes v%s\n", upstream.Go, c.Version)
	for _, library := range upstream.Replace {
		fmt.Fprintf(&text, "replace %s => %[1]s v0%s\n", library.Old.Path, strings.TrimPrefix(c.Version, "1"))
	}
	return os.WriteFile(filepath.Join(dir, "go.mod"), []byte(text.String()), 0o600)
}

func askGo[T any](ctx context.Context, dir string, answer *T, args ...string) error {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("go %s: %w\n%s", strings.Join(args, " "), err, output)
	}
	return json.Unmarshal(output, answer)
}
