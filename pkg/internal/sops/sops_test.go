package sops_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/rendertest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/sops"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/sops/sopstest"
)

func TestEachFormatComesBackAsItWas(t *testing.T) {
	key := sopstest.NewKey(t)
	t.Chdir(t.TempDir())
	for name, plaintext := range map[string]string{
		"a.yaml": "pin: otter\n", "a.json": "{\n\t\"data\": \"otter\"\n}\n", "a.env": "PIN=otter\n", "a.ini": "[db]\npin = otter\n", "a.key": "ot\x00ter\r\n",
	} {
		rendertest.WriteFile(t, name, plaintext)
		fromWindows := append([]byte("\ufeff"), bytes.ReplaceAll(key.Encrypt(name), []byte("\n"), []byte("\r\n"))...)
		if got, err := sops.Open(name, fromWindows).Decrypt(); string(got) != plaintext {
			t.Errorf("%s: got %q (%v), want %q", name, got, err, plaintext)
		}
	}
}

func TestAManifestThatOnlyHoldsAnEncryptedFileIsNone(t *testing.T) {
	t.Chdir(t.TempDir())
	rendertest.WriteFile(t, "a.yaml", "pin: otter\n")
	text := "data:\n  a.yaml: |\n    " + strings.ReplaceAll(string(sopstest.NewKey(t).Encrypt("a.yaml")), "\n", "\n    ")
	if sops.Open("b.yaml", []byte(text)) != nil || !sops.HasCiphertext(text) || sops.HasCiphertext("values look like ENC[AES256_GCM,data:...]") {
		t.Error("only the nested text must count, and only as ciphertext")
	}
}

func TestAFailureSaysWhyAndQuotesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	rendertest.WriteFile(t, "a.env", "PIN=otter\nMODE_unencrypted=one\n")
	ciphertext := string(sopstest.NewKey(t).Encrypt("a.env"))
	fails := func(text, want string) {
		t.Helper()
		if _, err := sops.Open("a.env", []byte(text)).Decrypt(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "otter") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	fails(strings.Replace(ciphertext, "=one", "=two", 1), "MAC")
	fails("TYPED=otter\n"+ciphertext, "MAC")
	sopstest.NewKey(t)
	fails(ciphertext, "no key")
}
