package render_test

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/lint"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/rendertest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/sops/sopstest"
)

// checkMarks renders app. Every secret value has "otter" in it, and every other that matters has "public".
func checkMarks(t *testing.T, opts render.Options, want map[string]string) *render.Result {
	t.Helper()
	result, err := render.Build("app", opts)
	if err != nil {
		t.Fatal(err)
	}
	objects, err := result.Objects()
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, object := range objects {
		got[object.Ref().Family().String()] = object.GetAnnotations()[manifest.SecretFieldsAnnotation]
		whole, _ := json.Marshal(object.Object)
		masked, _ := json.Marshal(manifest.Masked(object.Unstructured))
		if strings.Contains(string(masked), "otter") || strings.Count(string(masked), "public") != strings.Count(string(whole), "public") {
			t.Errorf("%s is masked as %s", whole, masked)
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("the marks are\n%v, want\n%v", got, want)
	}
	return result
}

func TestWhatIsCopiedOutOfASecretIsMarked(t *testing.T) {
	rendertest.WriteTestdata(t, "testdata/secret/copies.txtar")
	checkMarks(t, render.Options{}, map[string]string{
		"Secret/login":     "",
		"ConfigMap/first":  `["/data/moved","/data/url"]`,
		"ConfigMap/second": `["/metadata/annotations/example.com~1note"]`,
		"Pod/web":          `["/spec/containers/name=app/args/1","/spec/containers/name=app/env/name=PIN/value"]`,
	})
}

func encryptedTree(t *testing.T) {
	t.Helper()
	key := sopstest.NewKey(t)
	rendertest.WriteTestdata(t, "testdata/secret/encrypted.txtar")
	for _, name := range []string{"app/mixed.env", "app/key.bin", "app/whole-patch.yaml", "shared/quoted.env"} {
		key.Encrypt(name)
	}
	for _, name := range []string{"app/objects.yaml", "app/patch.yaml", "app/operator.yaml", "shared/secret.yaml"} {
		key.Encrypt(name, "--encrypted-regex", "^(value|pin|stringData)$")
	}
}

func TestEncryptedFiles(t *testing.T) {
	encryptedTree(t)
	result := checkMarks(t, render.Options{Decrypt: true}, map[string]string{
		"ConfigMap/generated": `["/data/PIN","/data/key.bin"]`,
		"ConfigMap/listed":    `["/data/pin"]`,
		"ConfigMap/patched":   `["/data/added"]`,
		"Pod/web":             `["/spec/containers/name=app/env/name=PIN/value"]`,
		"Widget/custom":       `["/spec/pin"]`,
		"SopsSecret/sealed":   "",
		"Secret/from-file":    "",
		"Secret/from-parts":   "",
	})
	output, _ := result.YAML()
	for _, want := range []string{"PIN: otter-env", "QUOTED: otter quoted", "renamed: |\n    otter-bin\n", "name: from-file-", "pin: ENC[", "value: otter-patch"} {
		if !strings.Contains(string(output), want) {
			t.Errorf("%q is not in\n%s", want, output)
		}
	}

	result, err := render.Build("app", render.Options{Keyless: true})
	if findings := lint.Check(result.Trace); err != nil || len(findings) > 0 {
		t.Errorf("with no key: %v %v", err, findings)
	}
	if _, err := render.Build("app", render.Options{}); err == nil || !strings.Contains(err.Error(), "--decrypt") {
		t.Errorf("as kustomize: %v", err)
	}
}
