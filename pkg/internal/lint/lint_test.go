package lint_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/lint"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/rendertest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
	"github.com/kubectl-kz/kubectl-kz/test/tools"
)

// secret is the only Secret value in the fixtures.
const secret = "hunter2"

// TestRules builds each overlay in a rule's archive, beside the base in common.txtar. The rule must fire at each
// marked line and nowhere else, with the mark as a part of "SEVERITY: MESSAGE; FIX". Overlays named clean-* must
// build, and have no finding of any rule.
func TestRules(t *testing.T) {
	tools.PutOnPath(t)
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
	result, err := render.Build(overlay, render.Options{Helm: types.HelmConfig{Enabled: true}})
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

func TestManualHasEveryRule(t *testing.T) {
	manual := read(t, "../../../docs/rules.md")
	for _, rule := range lint.Rules() {
		if !strings.Contains(manual, "| `"+rule+"` |") {
			t.Errorf("docs/rules.md has no row for %s", rule)
		}
	}
}
