package plan

import (
	"reflect"
	"strings"
	"testing"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest/manifesttest"
)

func TestNormalize(t *testing.T) {
	for name, test := range map[string]struct{ object, want string }{
		"stringData wins over data": {
			`{apiVersion: v1, kind: Secret, data: {a: YQ==, b: YQ==}, stringData: {b: b}}`, `{apiVersion: v1, kind: Secret, data: {a: YQ==, b: Yg==}}`,
		},
		"base64 loses its line breaks": {`{apiVersion: v1, kind: Secret, data: {a: "YWJj\nZA==\n"}}`, `{apiVersion: v1, kind: Secret, data: {a: YWJjZA==}}`},
		"aggregated rules are left out": {
			`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, aggregationRule: {}, rules: []}`,
			`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, aggregationRule: {}}`,
		},
		"what a server added is left out": {`{kind: X, metadata: {name: a, resourceVersion: "1", uid: u}, status: {}}`, `{kind: X, metadata: {name: a}}`},
	} {
		t.Run(name, func(t *testing.T) {
			object := manifesttest.Object(t, test.object)
			if err := normalize(manifest.RefOf(object).GroupKind(), object); err != nil {
				t.Fatal(err)
			}
			if want := manifest.Content(manifesttest.Object(t, test.want)); !reflect.DeepEqual(object.Object, want) {
				t.Errorf("got %v, want %v", object.Object, want)
			}
		})
	}
}

func TestAMistakeInASecretIsNotQuoted(t *testing.T) {
	for _, fields := range []string{`stringData: {pin: 4711}`, `data: {pin: "4711!"}`, `data: 4711`, `stringData: {pin: [4711]}`} {
		err := normalize(manifest.Secret, manifesttest.Object(t, `{apiVersion: v1, kind: Secret, `+fields+`}`))
		if err == nil || strings.Contains(err.Error(), "4711") {
			t.Errorf("%s gave %v", fields, err)
		}
	}
}
