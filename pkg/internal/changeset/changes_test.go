package changeset

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest/manifesttest"
)

func TestChanges(t *testing.T) {
	for name, test := range map[string]struct {
		before, after string
		want          []string
	}{
		"items go by name, not by position": {
			`{env: [{name: A, value: "1"}, {name: B, value: "2"}]}`, `{env: [{name: B, value: "3"}]}`,
			[]string{"env[A]: name: A\nvalue: \"1\" > ", "env[B].value: 2 > 3"},
		},
		"a new order is a change": {
			`{env: [{name: A}, {name: B}]}`, `{env: [{name: B}, {name: A}]}`, []string{"env (order): A, B > B, A"},
		},
		"a list of words is one value": {`{args: [a]}`, `{args: [a, b]}`, []string{`args: ["a"] > ["a","b"]`}},
		"a key with a dot is quoted":   {`{data: {app.ini: a}}`, `{data: {app.ini: b}}`, []string{`data["app.ini"]: a > b`}},
		"empty is not absent":          {`{data: {a: b}}`, `{data: {a: "", c: ""}}`, []string{`data.a: b > ""`, `data.c:  > ""`}},
		"a number is not its text":     {`{port: 80}`, `{port: "80"}`, []string{`port: 80 > "80"`}},
		"a new API version":            {`{apiVersion: x/v1}`, `{apiVersion: x/v2}`, []string{"apiVersion: x/v1 > x/v2"}},
		"a new object, by key": {
			``, `{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {k: v}}, data: {a: b}}`,
			[]string{"data.a:  > b", "metadata.labels.k:  > v"},
		},
		"binary data goes by size and digest": {
			`{kind: ConfigMap}`, `{kind: ConfigMap, binaryData: {logo: YWJj}}`, []string{"binaryData.logo:  > (3 bytes, sha256 ba7816bf8f01cfea)"},
		},
		"a Secret's values are masked": {
			`{apiVersion: v1, kind: Secret, data: {same: YQ==, edited: Yg==, gone: Yw==}}`,
			`{apiVersion: v1, kind: Secret, data: {same: YQ==, edited: ZA==}}`,
			[]string{"data.edited: *** (before) > *** (after)", "data.gone: *** > "},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, change := range Changes(manifesttest.Object(t, test.before), manifesttest.Object(t, test.after)) {
				got = append(got, fmt.Sprintf("%s: %s > %s", change.Path, change.From, change.To))
			}
			if !slices.Equal(got, test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

// node draws from few keys and values, so that two trees are often alike.
func node(t *rapid.T, depth int) any {
	switch kind := rapid.IntRange(0, min(3, depth+1)).Draw(t, "kind"); kind {
	case 0:
		return rapid.SampledFrom([]string{"", "1", "a"}).Draw(t, "text")
	case 1:
		return rapid.Int64Range(0, 1).Draw(t, "number")
	case 2:
		return rapid.MapOfN(rapid.SampledFrom([]string{"name", "a", "a.b"}), child(depth), 0, 2).Draw(t, "map")
	default:
		return rapid.SliceOfN(child(depth), 0, 2).Draw(t, "list")
	}
}

func child(depth int) *rapid.Generator[any] {
	return rapid.Custom(func(t *rapid.T) any { return node(t, depth-1) })
}

func TestNoDifferenceIsHidden(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before := &unstructured.Unstructured{Object: map[string]any{"spec": node(t, 3)}}
		after := &unstructured.Unstructured{Object: map[string]any{"spec": node(t, 3)}}
		changes := Changes(before, after)
		if same := reflect.DeepEqual(before, after); same != (len(changes) == 0) {
			t.Fatalf("%v and %v gave %v", before, after, changes)
		}
	})
}

func TestWithin(t *testing.T) {
	for path, want := range map[string]bool{"spec.ports": true, "spec.ports[80].name": true, "spec.ports (order)": true, "spec.portsX": false, "spec": false} {
		if got := Within(path, "spec.ports"); got != want {
			t.Errorf("Within(%q) = %v", path, got)
		}
	}
}
