// Package program runs the generators and transformers that are not built into kustomize: KRM functions and exec plugins.
// The library keeps its loader for them internal, so this package speaks the same protocol.
package program

import (
	"errors"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/fn/runtime/runtimeutil"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// Program is a configured plugin.
type Program struct {
	// Path is the executable, absolute or relative to the kustomization. It is "" for a container.
	Path string
	// Run takes objects as YAML, or nil for a generator, and returns objects as YAML.
	// Its error has what the program printed, which may quote its input.
	Run func(input []byte) ([]byte, error)
}

// Host is the kustomization that uses a plugin.
type Host struct {
	Dir       string
	Functions types.FnPluginLoadingOptions
	ReadFile  func(path string) ([]byte, error)
}

// New returns the program that a plugin's configuration names.
func New(config []byte, host Host) (Program, error) {
	object, err := yaml.Parse(string(config))
	if err != nil {
		return Program{}, err
	}
	spec, err := runtimeutil.GetFunctionSpec(object)
	switch {
	case err != nil:
		return Program{}, errors.New("its annotation " + runtimeutil.FunctionAnnotationKey + " is not valid")
	case spec != nil:
		return newFunction(object, spec, host)
	}
	return newExecPlugin(config, host, strings.Split(object.GetApiVersion(), "/"), object.GetKind())
}
