// Package sopstest encrypts files for tests, with the real sops and age.
package sopstest

import (
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/kubectl-kz/kubectl-kz/test/tools"
)

// Key is an age key.
type Key struct {
	tb        testing.TB
	recipient string
}

// NewKey makes a key, and gives it to sops for the rest of the test.
func NewKey(tb testing.TB) Key {
	tb.Helper()
	tools.PutOnPath(tb)
	identity, err := exec.CommandContext(tb.Context(), "age-keygen").Output()
	if err != nil {
		tb.Fatal(err)
	}
	tb.Setenv("SOPS_AGE_KEY", string(identity))
	return Key{tb: tb, recipient: string(regexp.MustCompile(`age1\w+`).Find(identity))}
}

// Encrypt encrypts a file in place, in the format that its name implies, and returns the ciphertext.
func (k Key) Encrypt(path string, flags ...string) []byte {
	k.tb.Helper()
	args := append(append([]string{"encrypt", "--in-place", "--age", k.recipient}, flags...), path)
	if output, err := exec.CommandContext(k.tb.Context(), "sops", args...).CombinedOutput(); err != nil {
		k.tb.Fatalf("encrypting %s: %v\n%s", path, err, output)
	}
	ciphertext, err := os.ReadFile(path)
	if err != nil {
		k.tb.Fatal(err)
	}
	return ciphertext
}
