package changeset

import (
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"pgregory.net/rapid"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest/manifesttest"
)

// test/differential holds the merge to kubectl's. These are the cases in which kubectl itself goes wrong, or that it
// cannot reach.
func TestThreeWayMerge(t *testing.T) {
	service, pod := manifest.Service.WithVersion("v1"), manifest.Pod.WithVersion("v1")
	custom := schema.GroupVersionKind{Group: "kz.test", Version: "v1", Kind: "Kite"}
	for name, test := range map[string]struct {
		kind                      schema.GroupVersionKind
		last, desired, live, want string
	}{
		"a port is added for a second protocol": {
			service, `{ports: [{port: 53}]}`, `{ports: [{port: 53}, {port: 53, protocol: UDP}]}`,
			`{ports: [{port: 53, protocol: TCP, nodePort: 30053}]}`, `{ports: [{port: 53, protocol: TCP, nodePort: 30053}, {port: 53, protocol: UDP}]}`,
		},
		"one of two protocols goes": {
			service, `{ports: [{port: 53}, {port: 53, protocol: UDP}]}`, `{ports: [{port: 53, protocol: UDP}]}`,
			`{ports: [{port: 53, protocol: TCP}, {port: 53, protocol: UDP, nodePort: 30053}]}`, `{ports: [{port: 53, protocol: UDP, nodePort: 30053}]}`,
		},
		"the second of two equal keys changes": {
			pod, `{hostAliases: [{ip: a, hostnames: [x]}, {ip: a, hostnames: [z]}]}`, `{hostAliases: [{ip: a, hostnames: [x]}, {ip: a, hostnames: [w]}]}`,
			`{hostAliases: [{ip: a, hostnames: [x]}, {ip: a, hostnames: [z]}]}`, `{hostAliases: [{ip: a, hostnames: [x]}, {ip: a, hostnames: [w]}]}`,
		},
		"a null in a new item is absent": {
			pod, `{containers: [{name: a}]}`, `{containers: [{name: a}, {name: b, resources: {limits: {cpu: null}}}]}`,
			`{containers: [{name: a}]}`, `{containers: [{name: a}, {name: b, resources: {limits: {}}}]}`,
		},
		"a field of a newer server merges too": {
			pod, `{future: {a: 1}}`, `{future: {b: 2}}`, `{future: {a: 1, c: 3}}`, `{future: {b: 2, c: 3}}`,
		},
		"a large integer stays exact":    {custom, `{}`, `{id: 9007199254740993}`, `{}`, `{id: 9007199254740993}`},
		"a directive is data":            {custom, `{}`, `{step: {$patch: delete}}`, `{step: {}}`, `{step: {$patch: delete}}`},
		"a new null removes, an old not": {custom, `{a: null}`, `{a: null, b: null}`, `{a: 1, b: 2}`, `{a: 1}`},
	} {
		t.Run(name, func(t *testing.T) {
			object := func(spec string) map[string]any { return manifesttest.Object(t, "{spec: "+spec+"}").Object }
			live := object(test.live)
			if got := ThreeWayMerge(test.kind, object(test.last), object(test.desired), live); !reflect.DeepEqual(got, object(test.want)) {
				t.Errorf("got %v, want %s", got, test.want)
			}
			if !reflect.DeepEqual(live, object(test.live)) {
				t.Errorf("the live object was changed to %v", live)
			}
		})
	}
}

func TestMergePatchLeadsToItsTarget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from, to := map[string]any{"spec": node(t, 3)}, map[string]any{"spec": node(t, 3)}
		patch := mergePatch(from, to)
		if got := jsonMerge(nil, patch, from); !reflect.DeepEqual(got, to) {
			t.Fatalf("the patch %v gave %v, want %v", patch, got, to)
		}
	})
}
