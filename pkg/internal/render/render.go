// Package render builds a kustomize tree to the bytes that kustomize gives.
package render

import (
	"path/filepath"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// Result is a rendered tree.
type Result struct {
	// Trace is what each directive matched and changed.
	Trace *trace.Trace

	dir    string
	output resmap.ResMap
}

// Build renders the kustomization in a directory or at a URL.
// The result is never nil: after a failure it has no objects, but its trace may explain the failure.
func Build(dir string, opts Options) (*Result, error) {
	result := &Result{Trace: &trace.Trace{}, dir: dir, output: resmap.New()}
	output, err := krusty.MakeKustomizer(opts.forLibrary()).Run(filesys.MakeFsOnDisk(), dir)
	if err == nil {
		result.output = output
	}
	return result, err
}

// YAML returns the bytes that kustomize prints.
func (r *Result) YAML() ([]byte, error) { return r.output.AsYaml() }

// Objects returns the same content as [Result.YAML], in the same order. The caller may change them.
func (r *Result) Objects() ([]manifest.Object, error) {
	objects := make([]manifest.Object, r.output.Size())
	for i, res := range r.output.Resources() {
		encoded, err := res.MarshalJSON()
		if err != nil {
			return nil, err
		}
		content := &unstructured.Unstructured{}
		if err := json.Unmarshal(encoded, &content.Object); err != nil {
			return nil, err
		}
		_, _, hashed := manifest.SplitHash(res.GetName())
		objects[i] = manifest.Object{Unstructured: content, Generated: hashed, Source: manifest.Position{File: filepath.Join(r.dir, "kustomization.yaml")}}
	}
	return objects, nil
}
