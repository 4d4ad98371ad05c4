package apply

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

func TestAnOperatorOutlivesItsResources(t *testing.T) {
	var entries []*changeset.Entry
	for _, kind := range []schema.GroupKind{manifest.CRD, manifest.Role, manifest.Secret, {Group: "kz.test", Kind: "Kite"}, manifest.Deployment} {
		entries = append(entries, &changeset.Entry{Ref: manifest.NewRef(kind, "", "one")})
	}
	var got []string
	for _, entry := range slices.Concat(removalSteps(entries)...) {
		got = append(got, entry.Ref.Kind)
	}
	if want := []string{"Kite", "Deployment", "Secret", "Role", "CustomResourceDefinition"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
