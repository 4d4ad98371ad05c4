package overlay

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/rendertest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/source"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

func TestFindingDeployableOverlays(t *testing.T) {
	rendertest.Write(t, `-- app/base/kustomization.yaml --
-- app/old/kustomization.yml --
bases: [../base]
transformers: [../labels]
-- app/labels/Kustomization --
-- app/staging/kustomization.yaml --
-- app/staging/kz.yaml --
-- app/preview/kustomization.yaml --
resources: [../staging, ../../outside]
unknown: field
-- app/far/kustomization.yaml --
-- outside/kustomization.yaml --
resources: [../app/far]
-- app/extra/kustomization.yaml --
kind: Component
resources: [part]
-- app/extra/part/kustomization.yaml --
-- app/.hidden/kustomization.yaml --
-- app/.git/kustomization.yaml --
-- cycle/a/kustomization.yaml --
resources: [../b]
-- cycle/b/kustomization.yaml --
resources: [../a]
-- linked/README.md --
-- docs/README.md --
`)
	for link, target := range map[string]string{"linked/far": "../app/far", "linked/up": ".."} {
		if err := os.Symlink(target, link); err != nil {
			t.Fatal(err)
		}
	}
	for args, want := range map[string]string{
		"app/...":                          "app/.hidden app/old app/preview app/staging",
		"./app/old/ app/... app/base":      "./app/old/ app/.hidden app/preview app/staging app/base",
		"app/base/... app/extra/part/.../": "app/base app/extra/part",
		"cycle/...":                        "cycle/a cycle/b",
		"linked/...":                       "linked/far",
		"docs/...":                         "docs/...: no folder there has a kustomization.yaml that is not a Component; check the path",
		"app/... nowhere/...":              "nowhere/...: there is no such folder; check the path",
	} {
		sources, err := Find(strings.Fields(args), Source{})
		var got []string
		for _, from := range sources {
			got = append(got, filepath.ToSlash(from.Dir))
		}
		if err != nil {
			got = append(got, err.Error())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s gives %q", args, got)
		}
	}
}

// without is the disk, less one file.
type without struct {
	*render.Tree

	file string
}

func (w without) Resolve(path string) (string, bool, error) {
	if resolved, isDir, err := w.Tree.Resolve(path); resolved != w.file {
		return resolved, isDir, err
	}
	return "", false, os.ErrNotExist
}

// This fails when the renderer learns to read a file that outlines do not know of.
func TestEveryFileThatARenderReadsCounts(t *testing.T) {
	checked := 0
	for _, dir := range rendertest.WriteTestdata(t, "../render/testdata/features.txtar").Overlays {
		result, err := render.Build(dir, render.Options{})
		if err != nil {
			t.Fatal(err)
		}
		current := layout{render.NewTree(nil), &outlines{}}
		for _, file := range slices.CompactFunc(result.Trace.Files, func(a, b *trace.File) bool { return a.Name == b.Name }) {
			comparer := &inputComparer{old: render.NewTree(without{current.tree, source.Absolute(file.Name)}), current: current, layers: map[string]Inputs{}}
			if checked++; comparer.entry(source.Absolute(dir)) == InputsSame {
				t.Errorf("%s reads %s, which does not count", dir, file.Name)
			}
		}
	}
	if checked < 50 {
		t.Errorf("only %d files were checked", checked)
	}
}
