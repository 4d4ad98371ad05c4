package store

import (
	"bytes"
	"compress/gzip"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content) // It never fails.
	return content
}

func mustSplit(t *testing.T, document []byte) []part {
	t.Helper()
	parts, err := split(Release{Name: "shop"}.meta(kindState), document)
	if err != nil {
		t.Fatal(err)
	}
	return parts
}

func TestSplitAndJoin(t *testing.T) {
	for size, count := range map[int]int{0: 1, partSize / 2: 1, partSize: 2, 3 << 20: 5} {
		parts := mustSplit(t, noise(size))
		names, err := otherParts(parts[0])
		if err != nil || len(parts) != count || len(names) != count-1 {
			t.Fatalf("%d bytes gave %d parts, of which the head names %v (%v); want %d", size, len(parts), names, err, count)
		}
		for i, name := range names {
			if parts[i+1].Name != name || isHead(parts[i+1].ObjectMeta) {
				t.Errorf("part %d is %s, but the head names %s", i+1, parts[i+1].Name, name)
			}
		}
		if got, err := join(parts); err != nil || !bytes.Equal(got, noise(size)) {
			t.Errorf("%d bytes did not come back: %v", size, err)
		}
	}
}

func TestARewriteTouchesOnlyTheHeadOfTheDocumentBefore(t *testing.T) {
	before, after := mustSplit(t, noise(1<<20)), mustSplit(t, noise(1<<20))
	if before[0].Name != after[0].Name || before[1].Name == after[1].Name {
		t.Errorf("the parts were %s and %s, and are %s and %s", before[0].Name, before[1].Name, after[0].Name, after[1].Name)
	}
}

func TestDamageIsNoticed(t *testing.T) {
	for name, damage := range map[string]func([]part) []part{
		"a changed byte": func(p []part) []part { p[1].data[7]++; return p },
		"a short part":   func(p []part) []part { p[0].data = p[0].data[1:]; return p },
		"a lost part":    func(p []part) []part { return p[:1] },
	} {
		if _, err := join(damage(mustSplit(t, noise(1<<20)))); err == nil || !strings.Contains(err.Error(), "checksum") {
			t.Errorf("%s: got %v", name, err)
		}
	}

	head := mustSplit(t, nil)[0]
	head.Annotations[partsAnnotation] = "999999999"
	if _, err := otherParts(head); err == nil {
		t.Error("an absurd number of parts was accepted")
	}
	head.Annotations[formatAnnotation] = "2"
	if _, err := otherParts(head); !errors.Is(err, record.ErrNewerVersion) {
		t.Errorf("a newer format: got %v", err)
	}
}

func TestDecompressionIsBounded(t *testing.T) {
	compressed, err := compress(make([]byte, 2<<20))
	if err != nil {
		t.Fatal(err)
	}
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := readBounded(reader, 1<<20); err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestNamesAreValidAndNeverLookGenerated(t *testing.T) {
	label := rapid.StringMatching(`[a-z0-9]([-a-z0-9]{0,50}[a-z0-9])?(-2456789bcd)?`)
	rapid.Check(t, func(t *rapid.T) {
		release := Release{Name: label.Draw(t, "name"), Namespace: label.Draw(t, "namespace")}
		number, id := rapid.IntMin(1).Draw(t, "revision"), rapid.String().Draw(t, "id")
		for _, head := range []string{
			release.meta(kindState).Name, release.revisionMeta(number).Name, release.secretsMeta(number).Name,
			release.meta(kindRecord, idKey(id)).Name, Release{}.meta(kindRecord, idKey(id)).Name,
		} {
			for _, name := range []string{head, partName(head, checksum(nil), maxParts)} {
				if _, _, generated := manifest.SplitHash(name); generated || len(validation.IsDNS1123Subdomain(name)) > 0 {
					t.Fatalf("%s is invalid or looks generated", name)
				}
			}
		}
	})
}
