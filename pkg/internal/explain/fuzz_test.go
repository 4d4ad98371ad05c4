package explain_test

import (
	"strings"
	"testing"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/explain"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/lint"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/rendertest"
)

// FuzzPatchAndField puts any object and any patch through the render, the rules and the reader of field paths.
// The kustomization is fixed, as it could name an address or a program.
func FuzzPatchAndField(f *testing.F) {
	const pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {containers: [{name: a, image: a, args: [x, $(V)]}, {name: b, env: [{name: V, value: 1.10}]}]}\n"
	for _, seed := range [][3]string{
		{pod, "{kind: Pod, metadata: {name: a}, spec: {containers: [{name: b, $patch: delete}, {name: c}]}}", "spec.containers[name=b].env[0]"},
		{pod, "- {op: move, from: /spec/containers/0, path: /spec/containers/-}\n- {op: add, path: /spec/containers/-1/args, value: [y]}", "/spec/containers/1"},
		{pod, `[{"op": "copy", "from": "/spec", "path": "/a~1b"}, {"op": "test", "path": "/kind", "value": "Pod"}, {"op": "remove", "path": "/spec"}]`, `["a/b"]`},
		{pod + "data: {a: 'ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]'}\nsops: {mac: 'ENC[AES256_GCM,data:YQ==]', version: 3.9.0}\n", "[]", "data.a"},
	} {
		f.Add(seed[0], seed[1], seed[2])
	}
	dir := f.TempDir()
	rendertest.WriteFile(f, dir+"/kustomization.yaml", "{resources: [objects], namePrefix: p-, patches: [{path: patch, target: {name: a}}], images: [{name: a, newTag: b}]}")
	f.Fuzz(func(t *testing.T, objects, patch, field string) {
		rendertest.WriteFile(t, dir+"/objects", objects)
		rendertest.WriteFile(t, dir+"/patch", patch)
		result, err := render.Build(dir, render.Options{Keyless: true})
		for _, finding := range lint.Check(result.Trace) {
			if finding.File == "" || finding.Fix == "" {
				t.Errorf("a finding has no file or no fix: %+v", finding)
			}
		}
		if err == nil {
			_, _ = explain.Explain(result.Trace, explain.Query{Kind: "Pod", Name: "a", Field: field}, strings.Clone)
		}
	})
}
