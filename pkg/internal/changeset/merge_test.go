package changeset

import (
	"fmt"
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/managedfields/managedfieldstest"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	"pgregory.net/rapid"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

// deployment draws a manifest with keyed lists, atomic lists, and granular and atomic maps.
func deployment(t *rapid.T, label string) *unstructured.Unstructured {
	words := rapid.SampledFrom([]string{"a", "b", "c"})
	pairs := func(name string) map[string]any {
		fields := map[string]any{}
		for key, value := range rapid.MapOfN(words, words, 1, 3).Draw(t, label+name) {
			fields[key] = value
		}
		return fields
	}
	var containers []any
	for _, name := range rapid.SliceOfNDistinct(words, 1, 3, rapid.ID).Draw(t, label+" containers") {
		container := map[string]any{"name": name, "image": words.Draw(t, label+" image")}
		if rapid.Bool().Draw(t, label+" has args") {
			container["args"] = []any{words.Draw(t, label+" argument")}
		}
		if port := rapid.Int64Range(0, 2).Draw(t, label+" port"); port > 0 {
			container["ports"] = []any{map[string]any{"containerPort": port}}
		}
		containers = append(containers, container)
	}
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "apps/v1", "kind": "Deployment",
		"metadata": map[string]any{"name": "web", "labels": pairs(" labels")},
		"spec": map[string]any{"template": map[string]any{"spec": map[string]any{
			"nodeSelector": pairs(" selector"), "containers": containers,
		}}},
	}}
}

// The judge is the API server's own merge code, with the real schema.
func TestMergeAgreesWithServerSideApply(t *testing.T) {
	types := applyconfigurations.NewTypeConverter(scheme.Scheme)
	rapid.Check(t, func(t *rapid.T) {
		first, second := deployment(t, "first"), deployment(t, "second")
		manager := managedfieldstest.NewFakeFieldManager(types, first.GroupVersionKind())
		empty := &unstructured.Unstructured{}
		empty.SetGroupVersionKind(first.GroupVersionKind())
		live := applied(t, manager, empty, first, "ours")

		theirs := empty.DeepCopy()
		theirs.SetLabels(map[string]string{"theirs": "x"})
		theirs.Object["spec"] = map[string]any{"template": map[string]any{"spec": map[string]any{
			"containers": []any{map[string]any{"name": "sidecar", "image": "x"}},
		}}}
		live = applied(t, manager, live, theirs, "theirs")

		got, want := merge(live, second, live.GetManagedFields(), "ours"), applied(t, manager, live, second, "ours")
		if got, want := essentials(got), essentials(want); !reflect.DeepEqual(got, want) {
			t.Fatalf("got  %v\nwant %v", got, want)
		}
	})
}

func applied(t *rapid.T, manager *managedfields.FieldManager, live, config *unstructured.Unstructured, name string) *unstructured.Unstructured {
	result, err := manager.Apply(live.DeepCopy(), config.DeepCopy(), name, true)
	if err != nil {
		t.Fatal(err)
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(result)
	if err != nil {
		t.Fatal(err)
	}
	return (&unstructured.Unstructured{Object: content}).DeepCopy()
}

// essentials keeps the order of our containers. Where the other manager's one lands among them is not promised.
func essentials(object *unstructured.Unstructured) []string {
	spec := manifest.MapAt(workload.RawTemplate(object), "spec")
	facts := []string{"no sidecar", fmt.Sprint(object.GetLabels(), spec["nodeSelector"])}
	for _, container := range manifest.MapsAt(spec, "containers") {
		if container["name"] == "sidecar" {
			facts[0] = fmt.Sprint(container)
		} else {
			facts = append(facts, fmt.Sprint(container))
		}
	}
	return facts
}
