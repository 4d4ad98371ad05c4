package render

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/rendertest"
)

// checkShared builds each folder with one tree for all, and compares the output, the trace and the error with a build of its own.
func checkShared(opts Options, dirs ...string) (problem string) {
	shared := opts
	shared.Tree = NewTree(nil)
	results, errs := make([]*Result, len(dirs)), make([]error, len(dirs))
	for i, dir := range dirs {
		results[i], errs[i] = Build(dir, shared)
	}
	for i, dir := range dirs {
		alone, err := Build(dir, opts)
		got, _ := results[i].YAML()
		switch want, _ := alone.YAML(); {
		case fmt.Sprint(errs[i]) != fmt.Sprint(err):
			return fmt.Sprintf("%s: the error is %v, and alone %v", dir, errs[i], err)
		case string(got) != string(want):
			return fmt.Sprintf("%s: got:\n%s\nalone:\n%s", dir, got, want)
		case !reflect.DeepEqual(results[i].Trace, alone.Trace):
			return dir + ": the traces differ"
		}
	}
	return ""
}

// writeUsers writes overlays that change all that they can of a base. The last one shows what they have left behind.
func writeUsers(t *testing.T, base string) (dirs []string) {
	t.Helper()
	for i, text := range []string{
		"namePrefix: q-\nnamespace: other\ncommonAnnotations: {by: first}\nlabels: [{pairs: {by: first}, includeSelectors: true}]",
		"patches: [{target: {kind: Deployment}, patch: '{kind: Any, metadata: {name: any, labels: {by: second}}}'}]",
		"buildMetadata: [originAnnotations]",
		"",
	} {
		dirs = append(dirs, fmt.Sprint("_", base, i))
		rendertest.WriteFile(t, filepath.Join(dirs[i], "kustomization.yaml"), "resources: [../"+base+"]\n"+text)
	}
	return dirs
}

func TestASharedBaseGivesWhatABuildOfItsOwnDoes(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		g := &treeGenerator{T: rt, used: map[string]bool{}}
		base := g.layer(1, false)
		rendertest.Write(t, g.archive.String())
		if problem := checkShared(Options{}, writeUsers(t, base)...); problem != "" {
			rt.Fatalf("%s\n%s", g.archive.String(), problem)
		}
	})
}

func TestASharedBaseKeepsTheRulesOfEachBuild(t *testing.T) {
	aliases := "kind: Thing\nmetadata: {name: NAME}\na: &a [" + strings.Repeat("x, ", 1000) + "]\nb: [" + strings.Repeat("*a, ", 30) + "]"
	rendertest.Write(t, `-- labelled/kustomization.yaml --
resources: [web.yaml]
labels: [{pairs: {team: one}, includeSelectors: true}]
-- labelled/web.yaml --
{apiVersion: v1, kind: Service, metadata: {name: web}}
-- relabelled/kustomization.yaml --
resources: [../labelled]
replacements: [{sourceValue: two, targets: [{select: {kind: Service}, fieldPaths: [metadata.labels.team]}]}]
-- labelled/inside/kustomization.yaml --
resources: [../../relabelled]
-- beside/kustomization.yaml --
resources: [../relabelled]
-- twice/kustomization.yaml --
resources: [../labelled, ../beside]
-- ping/kustomization.yaml --
resources: [../pong]
-- pong/kustomization.yaml --
resources: [../ping]
-- aliased/kustomization.yaml --
resources: [thing.yaml]
-- aliased/thing.yaml --
`+aliases+`
-- counted/kustomization.yaml --
resources: [../aliased]
`)
	if problem := checkShared(Options{}, "relabelled", "beside", "labelled/inside", "twice", "ping", "pong"); problem != "" {
		t.Error(problem)
	}
	b := newBuild(Options{Tree: NewTree(nil)}, false)
	if err := b.run("counted", &Result{}); err != nil || b.parser.Copied() < 29_000 || b.layers.Load() != 1 {
		t.Errorf("the build counts %d copies and %d layers of its base: %v", b.parser.Copied(), b.layers.Load(), err)
	}
}

func TestAChartIsRenderedOnceForEachNamespace(t *testing.T) {
	rendertest.Write(t, `-- helm --
#!/bin/sh
[ "$1" = version ] && exec echo v3.19.0
echo ran >>"${0%/*}/runs"
while [ "$1" != --namespace ]; do shift; done
echo "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {for: $2}}"
-- base/kustomization.yaml --
helmCharts: [{name: app}]
-- base/charts/app/values.yaml --
-- eu/kustomization.yaml --
{resources: [../base], namespace: shop}
-- us/kustomization.yaml --
{resources: [../base], namespace: shop}
-- test/kustomization.yaml --
{resources: [../base], namespace: test}
`)
	opts := Options{Tree: NewTree(nil)}
	opts.Helm.Enabled, opts.Helm.Command = true, "./helm"
	for dir, want := range map[string]string{"eu": "for: shop", "us": "for: shop", "test": "for: test"} {
		if got, _ := mustBuild(t, dir, opts).YAML(); !strings.Contains(string(got), want) {
			t.Errorf("%s gives\n%s", dir, got)
		}
	}
	if runs, _ := os.ReadFile("runs"); string(runs) != "ran\nran\n" {
		t.Errorf("helm: %q", runs)
	}
}
