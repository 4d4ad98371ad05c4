package manifest_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest/manifesttest"
)

// marked parses an object, and marks the fields whose steps are parted by spaces.
func marked(t *testing.T, text string, fields ...string) *unstructured.Unstructured {
	t.Helper()
	object := manifesttest.Object(t, text)
	for _, field := range fields {
		manifest.MarkSecret(object, manifest.FieldPaths{strings.Fields(field)})
	}
	return object
}

func TestComparable(t *testing.T) {
	const secret, pod = "{apiVersion: v1, kind: Secret, ", "{kind: Pod, metadata: {}, "
	for name, test := range map[string]struct {
		before, after *unstructured.Unstructured
		from, to      string
	}{
		"all of a Secret but its identity": {
			marked(t, secret+`metadata: {name: a, labels: {l: x}, annotations: {copy: old}}, type: t, data: {k: MQ==}}`),
			marked(t, secret+`metadata: {name: a, slipped: 7}, type: t, data: {k: Mg==}, stringdata: {k: [x]}}`),
			secret + `metadata: {name: a, labels: {l: "***"}, annotations: {copy: "***"}}, type: t, data: {k: "*** (before)"}}`,
			secret + `metadata: {name: a, slipped: "***"}, type: t, data: {k: "*** (after)"}, stringdata: {k: ["***"]}}`,
		},
		"the live value that a secret one replaces": {
			marked(t, pod+`env: [{name: ADDED, value: a}, {name: PIN, value: "1"}]}`),
			marked(t, pod+`env: [{name: PIN, value: "2"}]}`, "env name=PIN value"),
			pod + `env: [{name: ADDED, value: a}, {name: PIN, value: "*** (before)"}]}`, pod + `env: [{name: PIN, value: "*** (after)"}]}`,
		},
		"a field that is no longer rendered": {
			marked(t, pod+`data: {a/b: pin, c: d}}`, "data a/b"), marked(t, pod+`data: {c: e}}`),
			pod + `data: {a/b: "***", c: d}}`, pod + `data: {c: e}}`,
		},
		"an item that has moved": {
			marked(t, pod+`args: [-p=old, -v]}`), marked(t, pod+`args: [-v, -x, -p=new]}`, "args 2"),
			pod + `args: ["*** (before)", -v]}`, pod + `args: [-v, -x, "***"]}`,
		},
		"a damaged mark": {
			marked(t, `{kind: Pod, metadata: {annotations: {kubectl-kz/secret-fields: "["}}, data: {a: b}}`), marked(t, pod+`data: {a: b}}`),
			pod + `data: {a: "***"}}`, pod + `data: {a: "***"}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			from, to := manifest.Comparable(test.before, test.after)
			if !reflect.DeepEqual(from, marked(t, test.from).Object) || !reflect.DeepEqual(to, marked(t, test.to).Object) {
				t.Errorf("got\n%v\n%v", from, to)
			}
		})
	}
}

func TestMasksHideEverySecretItemAndNoChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		version := func(label string, isMarked bool) (*unstructured.Unstructured, []string) {
			args := rapid.SliceOfN(rapid.SampledFrom([]string{"-a", "-b", "pin1", "pin2"}), 1, 4).Draw(t, label)
			object := &unstructured.Unstructured{Object: map[string]any{"kind": "Pod"}}
			var items []any
			for i, arg := range args {
				if items = append(items, arg); isMarked && strings.HasPrefix(arg, "pin") {
					manifest.MarkSecret(object, manifest.FieldPaths{{"args", manifest.ItemStep("", i)}})
				}
			}
			object.Object["args"] = items
			return object, args
		}
		after, is := version("after", true)
		before, was := version("before", !manifest.HoldsSecrets(after) || rapid.Bool().Draw(t, "kz shipped it"))
		from, to := manifest.Comparable(before, after)
		if shown, _ := json.Marshal([]any{from, to}); strings.Contains(string(shown), "pin") || reflect.DeepEqual(from, to) != slices.Equal(was, is) {
			t.Fatalf("shown as %s", shown)
		}
	})
}

func TestSecretValuesAreComparedButNotDigested(t *testing.T) {
	version := func(pin string) *unstructured.Unstructured {
		return marked(t, fmt.Sprintf(`{kind: ConfigMap, data: {pin: %q, mode: live}, binaryData: {key: a2V5}}`, pin), "data pin", "binaryData")
	}
	one, two := version("1"), version("2")
	if manifest.Digest(one) != manifest.Digest(two) || manifest.HasSecretValuesOf(one, two) || !manifest.HasSecretValuesOf(one, version("1")) {
		t.Error("the digests must be equal, and the values not")
	}
	if got := slices.SortedFunc(slices.Values(manifest.SecretValues(one)), slices.Compare); fmt.Sprintf("%s", got) != "[1 key]" {
		t.Errorf("the secret values are %s", got)
	}
}
