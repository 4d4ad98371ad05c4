package lint_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/lint"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/rendertest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// secret is the only Secret value in the fixtures.
const secret = "hunter2"

// TestRules builds each overlay in a rule's archive, beside the base in common.txtar. The rule must fire at each
// marked line and nowhere else, with the mark as a part of "SEVERITY: MESSAGE; FIX". Overlays named clean-* must
// build, and have no finding of any rule.
func TestRules(t *testing.T) {
	common := read(t, "testdata/common.txtar")
	for _, rule := range lint.Rules() {
		archive := read(t, "testdata/"+rule+".txtar")
		t.Run(rule, func(t *testing.T) {
			tree := rendertest.Write(t, archive+common)
			if len(tree.Marks) == 0 || !slices.ContainsFunc(tree.Overlays, isClean) {
				t.Fatal("a rule needs a line where it fires, and an overlay where it must not")
			}
			found := map[manifest.Position]string{}
			for _, overlay := range tree.Overlays {
				for _, finding := range findingsOf(t, overlay) {
					if finding.Rule == rule {
						found[manifest.Position{File: finding.File, Line: finding.Line}] = describe(finding)
					}
				}
			}
			for at, want := range tree.Marks {
				if !strings.Contains(found[at], want) {
					t.Errorf("%s: got %q, want %q in it", at, found[at], want)
				}
				delete(found, at)
			}
			for at, text := range found {
				t.Errorf("%s: unexpected %s", at, text)
			}
		})
	}
}

func isClean(overlay string) bool { return strings.HasPrefix(overlay, "clean") }

func describe(f record.Finding) string {
	return fmt.Sprintf("%s: %s; %s", f.Severity, f.Message, f.Fix)
}

func findingsOf(t *testing.T, overlay string) []record.Finding {
	t.Helper()
	result, err := render.Build(overlay, render.Options{})
	if (err != nil) != strings.HasPrefix(overlay, "fails") {
		t.Errorf("%s: the build's error is %v", overlay, err)
	}
	findings := lint.Check(result.Trace)
	for _, finding := range findings {
		if isClean(overlay) || finding.Fix == "" || strings.Contains(describe(finding), secret) {
			t.Errorf("%s: %+v", overlay, finding)
		}
	}
	return findings
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.FromSlash(path))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestFallbackSaysWhatWasNotChecked(t *testing.T) {
	rendertest.Write(t, `
-- app/kustomization.yaml --
buildMetadata: [originAnnotations]
namePrefix: a-
namePrefix: b-
configMapGenerator: [{name: settings}]
images: [{name: absent, newTag: "1"}]
`)
	result, err := render.Build("app", render.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if findings := lint.Check(result.Trace); len(findings) != 1 || findings[0].Rule != "duplicate-key" || findings[0].Line != 3 {
		t.Errorf("got %+v, want only the repeated key", findings)
	}
	if note := lint.NotChecked(result.Trace); !strings.Contains(note, "kustomization.yaml:1 uses buildMetadata") || !strings.Contains(note, "other 19 rules") {
		t.Errorf("got %q", note)
	}
}

func TestManualHasEveryRule(t *testing.T) {
	manual := read(t, "../../../docs/rules.md")
	for _, rule := range lint.Rules() {
		if !strings.Contains(manual, "| `"+rule+"` |") {
			t.Errorf("docs/rules.md has no row for %s", rule)
		}
	}
}
