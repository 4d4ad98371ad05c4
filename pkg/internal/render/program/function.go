package program

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/fn/runtime/runtimeutil"
	"sigs.k8s.io/kustomize/kyaml/runfn"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// newFunction returns a KRM function, which the library's runner starts as a container or as an executable.
func newFunction(config *yaml.RNode, spec *runtimeutil.FunctionSpec, host Host) (Program, error) {
	for _, mount := range spec.Container.StorageMounts {
		if filepath.IsAbs(mount.Src) || strings.HasPrefix(filepath.Clean(mount.Src), "..") {
			return Program{}, fmt.Errorf("it mounts %s, which is outside the kustomization's directory", mount.Src)
		}
	}
	// A function that passes its configuration on must not add it to the output.
	if err := config.PipeE(yaml.SetAnnotation(konfig.IgnoredByKustomizeAnnotation, "true")); err != nil {
		return Program{}, err
	}
	options := host.Functions
	runner := runfn.RunFns{
		Functions: []*yaml.RNode{config}, WorkingDir: host.Dir,
		EnableExec: options.EnableExec, Network: options.Network, Env: options.Env, AsCurrentUser: options.AsCurrentUser,
	}
	for _, mount := range options.Mounts {
		runner.StorageMounts = append(runner.StorageMounts, runtimeutil.StringToStorageMount(mount))
	}
	return Program{Path: spec.Exec.Path, Run: func(input []byte) ([]byte, error) {
		// The runner skips a function that has no input.
		if input == nil {
			input = []byte(config.MustString())
		}
		var output bytes.Buffer
		runner.Input, runner.Output = bytes.NewReader(input), &output
		err := runner.Execute()
		return output.Bytes(), err
	}}, nil
}
