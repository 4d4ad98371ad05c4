package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

var (
	shellBlock   = regexp.MustCompile("(?s)```sh\n(.*?)```")
	expectedExit = regexp.MustCompile(`# .*\bexit (\d+)`)
	markdownLink = regexp.MustCompile(`\]\(([^):#]+)[#)]`)
)

// runReadme runs the README's shell blocks line by line, in a copy of examples/, through the plugin that its
// `make install` installs. A line's comment may say which exit code to expect.
func runReadme(t *testing.T, h *harness.Harness) {
	t.Helper()
	readme, err := os.ReadFile(filepath.Join(harness.Root(), "README.md"))
	harness.Must(t, err)
	workspace, err := h.NewWorkspace(t.Context(), "readme", t.TempDir())
	harness.Must(t, err)
	defer func() { harness.Must(t, workspace.Remove(t.Context())) }()
	work, installed := t.TempDir(), t.TempDir()
	harness.Must(t, os.CopyFS(filepath.Join(work, "examples"), os.DirFS(filepath.Join(harness.Root(), "examples"))))

	ships := 0
	for _, block := range shellBlock.FindAllStringSubmatch(string(readme), -1) {
		for line := range strings.Lines(block[1]) {
			command := exec.CommandContext(t.Context(), "bash", "-c", `PATH="$0:$PATH"; `+line, installed)
			command.Dir, command.Env = work, workspace.Env
			if strings.HasPrefix(line, "make ") {
				command.Dir, command.Env = harness.Root(), append(os.Environ(), "GOBIN="+installed)
				if !strings.HasPrefix(line, "make install") {
					command.Env = append(command.Env, "MAKEFLAGS=n") // The other targets are, or have, tests of their own.
				}
			}
			want := "0"
			if match := expectedExit.FindStringSubmatch(line); match != nil {
				want = match[1]
			}
			if output, _ := command.CombinedOutput(); strconv.Itoa(command.ProcessState.ExitCode()) != want {
				t.Fatalf("%s%s, want %s\n%s", line, command.ProcessState, want, output)
			}
			ships += strings.Count(line, "kz ship")
		}
	}
	if _, err := os.Stat(filepath.Join(installed, "kubectl-kz")); err != nil || ships == 0 {
		t.Errorf("the README installs nothing (%v) or ships nothing (%d)", err, ships)
	}
}

func TestTheManualLinksToWhatExists(t *testing.T) {
	pages, err := filepath.Glob(filepath.Join(harness.Root(), "docs", "*.md"))
	harness.Must(t, err)
	guides, err := filepath.Glob(filepath.Join(harness.Root(), "docs", "guides", "*.md"))
	harness.Must(t, err)
	for _, page := range append(append(pages, guides...), filepath.Join(harness.Root(), "README.md")) {
		text, err := os.ReadFile(page)
		harness.Must(t, err)
		for _, link := range markdownLink.FindAllStringSubmatch(string(text), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s: %v", filepath.Base(page), err)
			}
		}
	}
}
