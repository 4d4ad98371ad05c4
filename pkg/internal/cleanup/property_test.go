package cleanup

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

func TestMain(m *testing.M) {
	// The command line is parsed later, so -rapid.seed still picks another.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func TestHashEqualsKustomizes(t *testing.T) {
	value := rapid.OneOf(
		rapid.String(),
		rapid.Map(rapid.SliceOfN(rapid.Byte(), 45, 220), func(bytes []byte) string { return string(bytes) }),
		rapid.StringMatching(`[ \t\r\na<>&"':#|-]{0,120}`),
		rapid.SampledFrom([]string{"", "true", "null", "~", "1.10", "010", "2030-01-01", "{a: b}", strings.Repeat("x", 105)}),
	)
	rapid.Check(t, func(t *rapid.T) {
		generator := rapid.SampledFrom([]string{"configMapGenerator", "secretGenerator"}).Draw(t, "generator")
		files := rapid.MapOfN(rapid.StringMatching(`[a-zA-Z0-9_][a-z0-9._-]{0,6}`), value, 0, 4).Draw(t, "files")
		live := asStored(t, generate(t, generator, files))
		if !hasOwnHash(live) {
			t.Fatalf("the suffix of %s is not recomputed from %q", live.GetName(), live.Object)
		}
		if err := unstructured.SetNestedField(live.Object, "ZWRpdA==", "data", "added-by-hand"); err != nil || hasOwnHash(live) {
			t.Fatalf("an edited object still passes for generated (%v)", err)
		}
	})
}

func generate(t *rapid.T, generator string, files map[string]string) []byte {
	tree := filesys.MakeFsInMemory()
	write := func(name, content string) {
		if err := tree.WriteFile(name, []byte(content)); err != nil {
			t.Fatal(err)
		}
	}
	var sources []string
	for key, content := range files {
		file := fmt.Sprint("file", len(sources))
		write(file, content)
		sources = append(sources, key+"="+file)
	}
	write("kustomization.yaml", fmt.Sprintf("%s: [{name: menu, files: [%s]}]", generator, strings.Join(sources, ", ")))
	output, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(tree, ".")
	if err != nil {
		t.Skip("kustomize refuses this content")
	}
	rendered, err := output.AsYaml()
	if err != nil {
		t.Skip("kustomize cannot print this content")
	}
	return rendered
}

// asStored takes a manifest through its API type, as the server does.
func asStored(t *rapid.T, rendered []byte) *unstructured.Unstructured {
	var typed runtime.Object = &corev1.ConfigMap{}
	if strings.Contains(string(rendered), "\nkind: Secret\n") {
		typed = &corev1.Secret{}
	}
	if err := yaml.Unmarshal(rendered, typed); err != nil {
		t.Skip("the server would refuse this manifest")
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		t.Fatal(err)
	}
	return &unstructured.Unstructured{Object: content}
}

func TestNothingReferencedIsDeleted(t *testing.T) {
	holders := []string{
		"apiVersion: v1, kind: Pod, spec: %s",
		"apiVersion: v1, kind: ReplicationController, spec: {template: {spec: %s}}",
		"apiVersion: apps/v1, kind: Deployment, spec: {replicas: 0, template: {spec: %s}}",
		"apiVersion: apps/v1, kind: ReplicaSet, spec: {replicas: 0, template: {spec: %s}}",
		"apiVersion: apps/v1, kind: ControllerRevision, revision: 1, data: {spec: {template: {spec: %s}}}",
		"apiVersion: batch/v1, kind: CronJob, spec: {jobTemplate: {spec: {template: {spec: %s}}}}",
		"apiVersion: brew.test/v1, kind: Brew, spec: {stages: [{pod: %s}]}",
	}
	places := []string{
		"{containers: [{env: [{name: A, valueFrom: {configMapKeyRef: {name: %s, key: a, optional: true}}}]}]}",
		"{initContainers: [{envFrom: [{secretRef: {name: %s}}]}]}",
		"{ephemeralContainers: [{envFrom: [{configMapRef: {name: %s}}]}]}",
		"{volumes: [{projected: {sources: [{configMap: {name: %s}}]}}]}",
		"{volumes: [{csi: {nodePublishSecretRef: {name: %s}}}]}",
		"{imagePullSecrets: [{name: %s}]}",
		"{containers: [{args: [--watch=%s]}]}",
	}
	identity := rapid.Custom(func(t *rapid.T) manifest.Ref {
		return manifest.Ref{
			Kind:      rapid.SampledFrom([]string{"ConfigMap", "Secret"}).Draw(t, "kind"),
			Namespace: rapid.SampledFrom([]string{"cafe", "bar"}).Draw(t, "namespace"),
			Name:      rapid.StringMatching(`(m|menu|lunch-menu|menu\.json)-[2b]{2}cdfghkmt`).Draw(t, "name"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		refs := rapid.SliceOfNDistinct(identity, 1, 24, func(ref manifest.Ref) string { return ref.Namespace + "/" + ref.Name }).Draw(t, "members")
		options := Options{Unused: rapid.Bool().Draw(t, "unused"), Secrets: true, KeepRevisions: rapid.Ptr(rapid.IntRange(0, 2), true).Draw(t, "keep")}
		var namespace objects
		named := map[manifest.Ref]bool{}
		for i, ref := range rapid.SliceOfN(rapid.SampledFrom(refs), 0, 12).Draw(t, "named") {
			spec := fmt.Sprintf(rapid.SampledFrom(places).Draw(t, "place"), ref.Name)
			holder := fmt.Sprintf(rapid.SampledFrom(holders).Draw(t, "holder"), spec)
			namespace = append(namespace, parse("{metadata: {name: holder-%d, namespace: %s}, %s}", i, ref.Namespace, holder))
			named[ref] = true
		}
		candidates := make([]*candidate, len(refs))
		for i, ref := range refs {
			candidates[i] = orphan(ref)
		}
		known := factsOf(options, candidates, namespace...)
		for _, m := range candidates {
			switch action, reason := known.decide(m); {
			case named[m.Ref] && action != record.Kept:
				t.Fatalf("%s is named, yet goes: %s", m.Ref, reason)
			case !named[m.Ref] && options.Unused && action != record.ToDelete:
				t.Fatalf("%s is not named, yet stays: %s", m.Ref, reason)
			}
		}
	})
}
