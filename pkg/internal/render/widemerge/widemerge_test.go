package widemerge

import (
	"flag"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"
	"sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml/merge2"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/mergeschema"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/parallel"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "1000")
	os.Exit(m.Run())
}

// grammar draws Pods in which each %NAME% is one of some texts, and each %NAME*% is a few of them.
var grammar = map[string][]string{
	"POD": {
		"{apiVersion: v1, kind: Pod, metadata: {labels: %MAP%}, spec: {containers: [%CONTAINER*%]}}",
		"{apiVersion: v1, kind: Pod, metadata: {finalizers: [%KEY*%]}, spec: {containers: [{name: a, ports: %PORTS%, env: [%ENTRY*%]}]}}",
	},
	"PORTS":     {"[%PORT*%]", "[%FULL*%]", "[%FULL*%, %PORT%]"},
	"PORT":      {"{containerPort: %KEY%, name: %VALUE%}", "{containerPort: %KEY%, name: x}", "{containerPort: %KEY%, $patch: %DIRECTIVE%}"},
	"FULL":      {"{containerPort: %KEY%, protocol: TCP, name: %VALUE%}", "{containerPort: %KEY%, protocol: UDP}", "{containerPort: %KEY%, protocol: TCP, $patch: %DIRECTIVE%}"},
	"CONTAINER": {"{name: %KEY%, env: [%ENTRY*%], a: %MAP%, b: %VALUE%}", "{name: %KEY%, env: [%ENTRY*%]}", "{name: %KEY%, env: null}", "%ENTRY%"},
	"ENTRY": {
		"{name: %KEY%, value: %VALUE%}", "{name: %KEY%, value: %VALUE%, more: %MAP%}", "{name: %KEY%}", "{name: %KEY%, value: x}", "{name: %KEY%, value: y}",
		"{name: %KEY%, $patch: %DIRECTIVE%, a: b, c: d}", "{$patch: %DIRECTIVE%}",
	},
	"MAP":       {"{%FIELD*%}", "{%FIELD*%}", "{a: %VALUE%, c: %VALUE%, b: {d: %VALUE%, e: x, f: y}}", "{$patch: %DIRECTIVE%, a: x, b: null, c: y}", "null"},
	"FIELD":     {"%KEY%: %VALUE%"},
	"KEY":       {"a", "b", "c", "d", "e", "f", "1", `"on"`},
	"VALUE":     {"x", "'y'", "1", "on", "null", ""},
	"DIRECTIVE": {"delete", "replace", "merge"},
}

func draw(t *rapid.T, name string) string {
	if name, many := strings.CutSuffix(name, "*"); many {
		items := make([]string, rapid.IntRange(0, 5).Draw(t, "count"))
		for i := range items {
			items[i] = draw(t, name)
		}
		return strings.Join(items, ", ")
	}
	parts := strings.Split(rapid.SampledFrom(grammar[name]).Draw(t, name), "%")
	for i := 1; i < len(parts); i += 2 {
		parts[i] = draw(t, parts[i])
	}
	return strings.Join(parts, "")
}

func TestMergingInPartsGivesTheLibrarysResult(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		object, patch := draw(t, "POD"), draw(t, "POD")
		outcome := func(merge func(object, patch *yaml.RNode) (*yaml.RNode, error)) string {
			printed := "failed"
			_ = mergeschema.WithSmall(func() error {
				return parallel.Guard(func() error {
					merged, err := merge(yaml.MustParse(object), yaml.MustParse(patch))
					if err == nil {
						printed = merged.MustString()
					}
					return nil
				})
			})
			return printed
		}
		got := outcome(func(object, patch *yaml.RNode) (*yaml.RNode, error) { return merge(object, patch, 2) })
		want := outcome(func(object, patch *yaml.RNode) (*yaml.RNode, error) {
			return merge2.Merge(patch, object, yaml.MergeOptions{ListIncreaseDirection: yaml.MergeOptionsListPrepend})
		})
		if got != want {
			t.Fatalf("object: %s\npatch: %s\ngot:  %swant: %s", object, patch, got, want)
		}
	})
}
