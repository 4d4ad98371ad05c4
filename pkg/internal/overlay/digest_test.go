package overlay

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/redact"
)

func rendered(t *testing.T, kustomization string) (*Overlay, string) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(kustomization), 0o600); err != nil {
		t.Fatal(err)
	}
	overlay, err := Load(Source{Dir: dir}, &redact.Redactor{})
	if err != nil {
		t.Fatal(err)
	}
	digest, err := overlay.Digest()
	if err != nil {
		t.Fatal(err)
	}
	return overlay, digest
}

func TestDigestIsThatOfTheOutputAndOfTheStoredManifest(t *testing.T) {
	overlay, digest := rendered(t, `configMapGenerator: [{name: a, literals: ["text=one\n---\ntwo\n"]}, {name: b, literals: [c=d]}]`)
	output, err := overlay.Render.YAML()
	if want := fmt.Sprintf("%x", sha256.Sum256(output)); err != nil || digest != want {
		t.Errorf("got %s, want %s (%v)", digest, want, err)
	}
	if stored, err := (&Overlay{Objects: overlay.Objects}).Digest(); err != nil || stored != digest {
		t.Errorf("the stored manifest has %s, want %s (%v)", stored, digest, err)
	}
}

func TestDigestDoesNotCoverSecretValues(t *testing.T) {
	const secret = `secretGenerator: [{name: a, literals: [%s], options: {disableNameSuffixHash: true}}]`
	_, first := rendered(t, fmt.Sprintf(secret, "pin=1234"))
	_, otherValue := rendered(t, fmt.Sprintf(secret, "pin=4321"))
	_, otherKey := rendered(t, fmt.Sprintf(secret, "code=1234"))
	if first != otherValue || first == otherKey {
		t.Errorf("the digests are %s, with another value %s, with another key %s", first, otherValue, otherKey)
	}
}
