package workload

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func parse(t *testing.T, apiVersion, kind, spec string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	text := "apiVersion: " + apiVersion + "\nkind: " + kind + "\nmetadata: {name: db}\nspec: {" + spec + "}"
	if err := yaml.Unmarshal([]byte(text), &object.Object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestWhichUpdatesReplacePods(t *testing.T) {
	for _, test := range []struct {
		apiVersion, kind, spec string
		strategy               Strategy
		replaces               bool
	}{
		{"apps/v1", "Deployment", "", RollingUpdate, true},
		{"apps/v1", "Deployment", "strategy: {type: Recreate},", Recreate, true},
		{"apps/v1", "Deployment", "paused: true, strategy: {type: Recreate},", Paused, false},
		{"apps/v1", "StatefulSet", "", RollingUpdate, true},
		{"apps/v1", "DaemonSet", "updateStrategy: {type: OnDelete},", OnDelete, false},
		{"apps/v1", "ReplicaSet", "", Never, false},
		{"batch/v1", "Job", "", Never, false},
		{"example.com/v1", "Deployment", "", Never, false},
	} {
		before := parse(t, test.apiVersion, test.kind, test.spec+"template: {spec: {hostname: a}}")
		after := parse(t, test.apiVersion, test.kind, test.spec+"template: {spec: {hostname: b}}")
		if got := StrategyOf(after); got != test.strategy || ReplacesPods(before, after) != test.replaces {
			t.Errorf("%+v: got strategy %d, replaces %t", test, got, ReplacesPods(before, after))
		}
		if ReplacesPods(after, after) || ReplacesPods(nil, after) || ReplacesPods(before, nil) {
			t.Errorf("%+v: Pods are replaced without an update", test)
		}
	}
}

func TestPartition(t *testing.T) {
	set := parse(t, "apps/v1", "StatefulSet", "ordinals: {start: 5}, updateStrategy: {rollingUpdate: {partition: 2}}")
	for pod, want := range map[string]bool{"db-5": true, "db-6": true, "db-7": false} {
		if got := BelowPartition(set, pod); got != want {
			t.Errorf("%s: got %t", pod, got)
		}
	}
}

func TestDeclaresPods(t *testing.T) {
	for spec, want := range map[string]bool{
		"template: {spec: {containers: [{image: a}]}}":          true,
		"groups: [{pod: {containers: [{name: a, image: a}]}}]":  true,
		"resourcePolicy: {containers: [{name: a, mode: Auto}]}": false,
		"containers: 3": false,
	} {
		if got := DeclaresPods(parse(t, "example.com/v1", "App", spec)); got != want {
			t.Errorf("%s: got %t", spec, got)
		}
	}
}
