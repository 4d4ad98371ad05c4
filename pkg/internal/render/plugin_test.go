package render

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/mergeschema"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/rendertest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
	"github.com/kubectl-kz/kubectl-kz/test/tools"
)

var withPlugins = Options{Plugins: true, Unrestricted: true, Functions: types.FnPluginLoadingOptions{EnableExec: true}}

func writePlugins(t *testing.T) rendertest.Tree {
	t.Helper()
	tools.PutOnPath(t)
	tree := rendertest.WriteTestdata(t, "testdata/plugins.txtar")
	home, _ := filepath.Abs("_home")
	t.Setenv(konfig.KustomizePluginHomeEnv, home)
	t.Setenv("TMPDIR", t.TempDir()) // The library leaves the configuration of a failed plugin there.
	return tree
}

func TestPluginsAndChartsBuildAsInTheLibrary(t *testing.T) {
	tree := writePlugins(t)
	for _, overlay := range tree.Overlays {
		fails := strings.HasPrefix(overlay, "fails")
		if problem, built := difference(overlay, withPlugins, mergeschema.WithSmall); problem != "" || built == fails {
			t.Errorf("%s: built: %t; %s", overlay, built, problem)
		}
		if fails {
			checkFailure(t, tree, overlay, withPlugins)
		}
	}
}

func TestTraceListsEveryFileThatWasRead(t *testing.T) {
	writePlugins(t)
	for overlay, want := range map[string]string{
		"_chart": `_chart/charts/shop/Chart.yaml _chart/charts/shop/crds/things.yaml _chart/charts/shop/templates/settings.yaml
			_chart/charts/shop/values.yaml _chart/kustomization.yaml _chart/more.yaml`,
		"exec-generator": `_base/kustomization.yaml _base/objects.yaml _home/example.test/v1/stamp/Stamp
			exec-generator/args.txt exec-generator/kustomization.yaml exec-generator/stamp.yaml`,
	} {
		var got []string
		for _, file := range mustBuild(t, overlay, withPlugins).Trace.Files {
			got = append(got, filepath.ToSlash(file.Name))
		}
		if slices.Sort(got); !slices.Equal(slices.Compact(got), strings.Fields(want)) {
			t.Errorf("%s: got %q", overlay, got)
		}
	}
}

func TestHistoryRunsThroughChartsAndPlugins(t *testing.T) {
	writePlugins(t)
	for _, c := range []struct{ overlay, name, want string }{
		{"chart", "east-s", "_chart/charts/shop/templates/settings.yaml [helmCharts patches nameSuffix]"},
		{"exec-transformer", "web", "_base/objects.yaml:1 [resources transformers]"},
	} {
		objects := mustBuild(t, c.overlay, withPlugins).Trace.Output
		object := objects[slices.IndexFunc(objects, func(o *trace.Object) bool { return o.Root.Ref().Name == c.name })]
		var directives []trace.Directive
		for _, change := range object.History {
			directives = append(directives, change.Step.Directive)
		}
		if got := fmt.Sprint(filepath.ToSlash(object.Source.String()), " ", directives); got != c.want {
			t.Errorf("%s: got %s, want %s", c.overlay, got, c.want)
		}
	}
}

func TestMissingOrOldHelmSaysWhatToInstall(t *testing.T) {
	writePlugins(t)
	rendertest.WriteFile(t, "_helm2", "#!/bin/sh\necho 'Client: v2.17.0'\n")
	rendertest.WriteFile(t, "_helm2-alone", "#!/bin/sh\necho 'Error: could not find tiller' >&2\nexit 1\n")
	for _, command := range []string{"helm-that-is-absent", "./_helm2", "./_helm2-alone"} {
		_, err := Build("_chart", Options{Helm: types.HelmConfig{Enabled: true, Command: command}})
		if text := fmt.Sprint(err); !strings.Contains(text, "kustomization.yaml:2") || !strings.Contains(text, "install Helm 3 or 4") {
			t.Errorf("%s: got %v", command, err)
		}
	}
}

func TestASchemaReachesNoOtherBuild(t *testing.T) {
	rendertest.WriteTestdata(t, "testdata/features.txtar")
	var builds sync.WaitGroup
	for i := range 20 {
		builds.Go(func() {
			overlay, merges := "no-schema", i%2 == 0
			if merges {
				overlay = "own-schema"
			}
			result, err := Build(overlay, Options{})
			if output, _ := result.YAML(); err != nil || strings.Contains(string(output), "id: one") != merges {
				t.Errorf("%s: got %v and:\n%s", overlay, err, output)
			}
		})
	}
	builds.Wait()
}
