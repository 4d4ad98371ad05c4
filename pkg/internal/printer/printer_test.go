package printer

import (
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/redact"
)

func TestAnArgumentStaysOneLineOfText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var out strings.Builder
		secrets := &redact.Redactor{}
		secrets.Add([]byte("tiger-lily"))
		text := string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")) + rapid.String().Draw(t, "text") + "\x1b[2J\u202e tiger-lily"
		New(&out, secrets).Linef("%s %s", text, red.of(text))

		line := strings.TrimSuffix(out.String(), "\n")
		drives := func(r rune) bool { return r != '\t' && unicode.IsControl(r) || r == '\u202e' }
		if strings.ContainsFunc(line, drives) || strings.Contains(line, "tiger-lily") {
			t.Fatalf("printed %q", line)
		}
	})
}

func TestNoLineIsACommandForARunner(t *testing.T) {
	var out strings.Builder
	p := New(&out, &redact.Redactor{})
	p.Linef("  %s", "::error::one")
	p.Block("", "a::b\n\t\u00a0::stop-commands::x\nsay ##[error]two ##vso[task.complete]\n## Title")
	want := "  \\::error::one\na::b\n\t\u00a0\\::stop-commands::x\nsay ##\\[error]two ##\\vso[task.complete]\n## Title\n"
	if out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}
