package store

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

func TestSecretValuesStayInTheirOwnNamespace(t *testing.T) {
	revision := Revision{Settings: []byte("prune: true\n"), Source: record.Source{Commit: "abc"}}
	for i, text := range []string{
		`{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {pin: home-walrus}}`,
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: plain}, data: {size: "3"}}`,
		`{apiVersion: v1, kind: Secret, metadata: {name: b, namespace: far}, stringData: {pin: far-narwhal}}`,
		`{apiVersion: v1, kind: Secret, metadata: {name: empty, namespace: far}}`,
		`{apiVersion: v1, kind: Pod, metadata: {name: copy, namespace: far}, spec: {priority: 9007199254740993, args: [-p=far-narwhal]}}`,
	} {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(text), object); err != nil {
			t.Fatal(err)
		}
		revision.Objects = append(revision.Objects, manifest.Object{Unstructured: object, Source: manifest.Position{File: "a.yaml", Line: i}})
	}

	public, secret, err := splitSecrets(revision, "home", "token")
	if err != nil {
		t.Fatal(err)
	}
	for value, want := range map[string]string{"home-walrus": "home", "far-narwhal": "far"} {
		for place, share := range map[string]bundle{"ConfigMaps": public, "home": secret["home"], "far": secret["far"]} {
			if encoded, _ := json.Marshal(share); bytes.Contains(encoded, []byte(value)) != (place == want) {
				t.Errorf("%s belongs in %s alone, but %s holds %s", value, want, place, encoded)
			}
		}
	}
	if !slices.Equal(public.SecretsIn, []string{"far", "home"}) || len(public.Objects) != 1 {
		t.Errorf("the public share has %d objects and points to %v", len(public.Objects), public.SecretsIn)
	}
	if got, err := mergeSecrets(public, []bundle{secret["far"], secret["home"]}); err != nil || !reflect.DeepEqual(got, revision) {
		t.Errorf("the revision came back as %v (%v)", got, err)
	}
}
