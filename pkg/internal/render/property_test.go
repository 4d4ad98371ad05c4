package render

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/mergeschema"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/parallel"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/rendertest"
)

func TestMain(m *testing.M) {
	// A flag on the command line, such as -rapid.seed=0 for a random seed, wins over these.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "300")
	os.Exit(m.Run())
}

func libraryOptions(o Options) *krusty.Options {
	options := krusty.MakeDefaultOptions()
	options.Reorder = cmp.Or(krusty.ReorderOption(o.Reorder), krusty.ReorderOptionUnspecified)
	if o.Unrestricted {
		options.LoadRestrictions = types.LoadRestrictionsNone
	}
	if o.Plugins {
		options.PluginConfig = types.EnabledPluginConfig(types.BploUseStaticallyLinked)
		options.PluginConfig.FnpLoadingOptions = o.Functions
	}
	options.PluginConfig.HelmConfig = o.pluginConfig().HelmConfig
	return options
}

// difference says how a build differs from the library's, or returns "". It also says whether the library succeeded.
func difference(dir string, opts Options, withSchema func(func() error) error) (problem string, built bool) {
	var (
		library resmap.ResMap
		want    []byte
	)
	wantErr := withSchema(func() error {
		return parallel.Guard(func() (err error) {
			if library, err = krusty.MakeKustomizer(libraryOptions(opts)).Run(filesys.MakeFsOnDisk(), dir); err == nil {
				want, err = library.AsYaml()
			}
			return err
		})
	})
	result, err := Build(dir, opts)
	if (err == nil) != (wantErr == nil) {
		return fmt.Sprintf("the build's error is %v, but the library's is %v", err, wantErr), false
	} else if err != nil {
		return "", false
	}
	if got, err := result.YAML(); err != nil || string(got) != string(want) {
		return fmt.Sprintf("got (%v):\n%s\nwant:\n%s", err, got, want), true
	}
	objects, _ := result.Objects()
	for i, res := range library.Resources() {
		var content map[string]any
		if encoded, _ := res.MarshalJSON(); json.Unmarshal(encoded, &content) != nil || !reflect.DeepEqual(content, objects[i].Object) {
			return fmt.Sprintf("object %d is %#v, want %#v", i, objects[i].Object, content), true
		}
	}
	return "", true
}

func TestGeneratedTreesBuildAsInTheLibrary(t *testing.T) {
	trees, built := 0, 0
	rapid.Check(t, func(rt *rapid.T) {
		g := &treeGenerator{T: rt, used: map[string]bool{}}
		root := g.layer(2, false)
		rendertest.Write(t, g.archive.String())
		problem, ok := difference(root, Options{}, mergeschema.WithSmall)
		if problem != "" {
			rt.Fatalf("%s\n%s", g.archive.String(), problem)
		}
		if trees++; ok {
			built++
		}
	})
	if t.Logf("%d of %d trees built", built, trees); built < trees/3 {
		t.Error("too few trees build to compare much")
	}
}

// treeGenerator draws trees from few names, so that references, targets and identities often meet.
type treeGenerator struct {
	*rapid.T

	archive strings.Builder
	layers  int
	// used has the objects so far. Most repeats would only end the build.
	used map[string]bool
}

func (g *treeGenerator) oneOf(choices ...string) string {
	return rapid.SampledFrom(choices).Draw(g.T, "")
}

func (g *treeGenerator) sometimes() bool { return rapid.IntRange(0, 3).Draw(g.T, "") == 3 }

// fill replaces each placeholder by a value of its own.
func (g *treeGenerator) fill(text string) string {
	values := map[string][]string{
		"NAME":  {"a", "b", "p-a"},
		"SPACE": {"one", "two", "default"},
		"WORD":  {"x", "y", `"1"`, `"on"`, `"1.10"`},
		"KIND":  {"Deployment", "Service", "ConfigMap", "Widget", "Deploy.*", "ServiceAccount"},
		"VALUE": {"x", "1", `"1"`, "1.10", "0417", "on", "true", "null", "", "2024-01-02", "1000000", `"a: b"`, `"two\nlines\n"`, "[]", "{}", `"$(V)"`},
	}
	parts := strings.Split(text, "%")
	for i := 1; i < len(parts); i += 2 {
		parts[i] = g.oneOf(values[parts[i]]...)
	}
	return strings.Join(parts, "")
}

var generatedObjects = []string{
	`apiVersion: apps/v1
kind: Deployment
spec:
  selector: {matchLabels: {app: %NAME%}}
  template:
    metadata: {labels: {app: %NAME%}}
    spec:
      serviceAccountName: %NAME%
      initContainers:
      volumes: [{name: v, secret: {secretName: %NAME%, defaultMode: 0440}}]
      containers:
      - name: main
        image: %NAME%:1
        args: [run, $(V)]
        envFrom: [{configMapRef: {name: %NAME%}}]
        env:
        - name: FIRST
          value: %VALUE%
        - {name: SECOND, valueFrom: {secretKeyRef: {name: %NAME%, key: k}}}`,
	"apiVersion: v1\nkind: Service\nspec: {selector: {app: %NAME%}, ports: [{port: 80}]}",
	"apiVersion: v1\nkind: ConfigMap\ndata:\n  k: %VALUE%",
	"apiVersion: v1\nkind: ServiceAccount\nimagePullSecrets: [{name: %NAME%}]",
	"apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nrules: [{resourceNames: [%NAME%, %NAME%]}]",
	`apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %NAME%}
subjects: [{kind: ServiceAccount, name: %NAME%, namespace: %SPACE%}, {kind: ServiceAccount, name: %NAME%}, {kind: ServiceAccount, name: default}]`,
	"apiVersion: admissionregistration.k8s.io/v1\nkind: MutatingWebhookConfiguration\nwebhooks: [{clientConfig: {service: {name: %NAME%, namespace: %SPACE%}}}]",
	"apiVersion: example.test/v1\nkind: Widget\nspec:\n  base: &base {size: %VALUE%}\n  copy: {<<: *base, ref: %NAME%}\n  containers: [{image: %NAME%}]",
}

var generatedFields = [][]string{
	{"namespace: %SPACE%"},
	{"namePrefix: p-"},
	{"nameSuffix: -s"},
	{"commonLabels: {app: %WORD%}", "labels: [{pairs: {tier: %WORD%}, includeTemplates: true}]", "labels: [{pairs: {tier: %WORD%}, includeSelectors: true}]"},
	{"commonAnnotations: {note: %WORD%}"},
	{"images: [{name: %NAME%, newTag: %WORD%}, {name: %NAME%, newName: b}]", "images: [{name: %NAME%, tagSuffix: -x}]"},
	{"configMapGenerator: [{name: %NAME%, literals: [k=v]}]", "secretGenerator: [{name: %NAME%, namespace: %SPACE%, literals: [k=v]}]",
		"configMapGenerator: [{name: %NAME%, behavior: merge, literals: [j=w]}]"},
	{"configurations: [config.yaml]"},
	{"sortOptions: {order: fifo}"},
	{"buildMetadata: [originAnnotations]", "buildMetadata: [transformerAnnotations]"},
	{
		"patches:\n- target: {kind: %KIND%, name: %NAME%}\n  patch: |\n    - op: add\n      path: /extra\n      value: %VALUE%",
		"patches:\n- target: {kind: %KIND%, labelSelector: tier}\n  patch: '{kind: Any, metadata: {name: any}, $patch: delete}'",
		"patches:\n- target: {kind: %KIND%, namespace: %SPACE%}\n  options: {allowNameChange: true}\n  patch: '{kind: Any, metadata: {name: %NAME%, labels: {n: 1}}}'",
		"patches:\n- target: {kind: Deployment}\n  patch: |\n    kind: Deployment\n    metadata: {name: any}\n    spec:\n      template:\n        spec:\n" +
			"          containers:\n          - name: main\n            env:\n            - {name: SECOND, $patch: delete}\n            - name: FIRST\n              value: %VALUE%",
		"patches:\n- target: {kind: %KIND%}\n  patch: '[{\"op\": \"add\", \"path\": \"/metadata/annotations\", \"value\": {\"n\": 1}}]'",
		"patches:\n- patch: '{apiVersion: v1, kind: Service, metadata: {name: %NAME%}, $patch: delete}'",
		"patchesJson6902:\n- target: {kind: %KIND%, name: %NAME%}\n  patch: '[{\"op\": \"replace\", \"path\": \"/metadata/name\", \"value\": \"%NAME%\"}]'",
		"patchesStrategicMerge: ['{apiVersion: v1, kind: ConfigMap, metadata: {name: %NAME%}, data: {m: 1}}']",
	},
	{
		"replacements: [{sourceValue: %WORD%, targets: [{select: {kind: %KIND%}, reject: [{name: %NAME%}], fieldPaths: [metadata.labels.tier, extra], options: {create: true}}]}]",
		"replacements: [{source: {kind: %KIND%, name: %NAME%}, targets: [{select: {kind: Widget}, fieldPaths: [spec.copy.ref]}]}]",
		"vars: [{name: V, objref: {apiVersion: v1, kind: Service, name: %NAME%}}]",
		"replicas: [{name: %NAME%, count: 2}]",
	},
	{"transformers: ['{apiVersion: builtin, kind: PrefixSuffixTransformer, metadata: {name: t}, prefix: q-, fieldSpecs: [{path: metadata/name}]}']"},
}

// These end the build unless their object is there, so they are drawn less often.
var demandingField = regexp.MustCompile(`^(vars|replicas|patchesStrategicMerge)|behavior|source:|- patch:`)

// layer writes a kustomization with what it uses, and returns its directory.
func (g *treeGenerator) layer(depth int, component bool) string {
	g.layers++
	dir := fmt.Sprint("layer", g.layers)
	lines := []string{"resources:", "- objects.yaml"}
	for range 2 {
		if depth > 0 && rapid.Bool().Draw(g.T, "base") {
			lines = append(lines, "- ../"+g.layer(depth-1, false))
		}
	}
	if depth > 0 && g.sometimes() {
		lines = append(lines, "components: [../"+g.layer(0, true)+"]")
	}
	if component {
		lines = append(lines, "kind: Component")
	}
	for _, choices := range generatedFields {
		field := g.fill(g.oneOf(choices...))
		if g.sometimes() && (!demandingField.MatchString(field) || g.sometimes()) {
			lines = append(lines, field)
		}
	}
	fmt.Fprintf(&g.archive, "-- %s/kustomization.yaml --\n%s\n-- %[1]s/objects.yaml --\n%[3]s\n", dir, strings.Join(lines, "\n"), g.objects())
	fmt.Fprintf(&g.archive, "-- %s/config.yaml --\nnameReference: [{kind: Service, fieldSpecs: [{kind: Widget, path: spec/copy/ref}]}]\n", dir)
	return dir
}

func (g *treeGenerator) objects() string {
	var documents []string
	for _, body := range rapid.SliceOfNDistinct(rapid.SampledFrom(generatedObjects), 0, 4, rapid.ID).Draw(g.T, "objects") {
		named := body + g.fill("\nmetadata:\n  name: %NAME%")
		if g.used[named] && !g.sometimes() {
			continue
		}
		g.used[named] = true
		document := g.fill(named + g.oneOf("", "\n  namespace: %SPACE%", "\n  annotations:\n    note: %VALUE%"))
		if g.sometimes() {
			document = "kind: List\nitems:\n- " + strings.ReplaceAll(document, "\n", "\n  ")
		}
		documents = append(documents, document)
	}
	return strings.Join(documents, "\n---\n")
}
