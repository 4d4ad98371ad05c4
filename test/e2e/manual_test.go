package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```")
	// A command goes on after a line that ends in a backslash or a pipe.
	shellCommand = regexp.MustCompile(`(?m)^(?:.*[\\|]\n)*.+`)
	expectedExit = regexp.MustCompile(`# .*\bexit (\d+)`)
	localLink    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.+)`)
	notInAnchor  = regexp.MustCompile(`[^\w -]`)
)

// keepShellState carries the working directory and the exported variables from one command to the next.
const keepShellState = `touch ~/shell; . ~/shell
trap '{ export -p; printf "cd %q\n" "$PWD"; } >~/shell' EXIT
`

// runManual runs the sh blocks of the README and of each guide.
func runManual(t *testing.T, h *harness.Harness) {
	t.Helper()
	for _, page := range pages(t, "README.md", "docs/guides/*.md") {
		t.Run(strings.TrimSuffix(filepath.Base(page), ".md"), func(t *testing.T) {
			t.Parallel()
			commands := commandsOf(t, page)
			if len(commands) == 0 {
				t.Fatal("the page has no sh block")
			}
			reader := newReader(t, h)
			for _, command := range commands {
				reader.run(t, command)
			}
		})
	}
}

func commandsOf(t *testing.T, page string) []string {
	t.Helper()
	var commands []string
	for _, block := range codeBlock.FindAllStringSubmatch(readPage(t, page), -1) {
		switch language := block[1]; language {
		case "sh":
			commands = append(commands, shellCommand.FindAllString(block[2], -1)...)
		case "console", "text", "yaml":
		default:
			t.Errorf("a block is marked %q; use sh for commands that can run, and console for those that cannot", language)
		}
	}
	return commands
}

// reader follows one page, with an empty namespace and a fresh clone that holds examples/.
type reader struct {
	clone, gobin string
	env          []string
}

func newReader(t *testing.T, h *harness.Harness) reader {
	t.Helper()
	workspace, err := h.NewWorkspace(t.Context(), filepath.Base(t.Name()), t.TempDir())
	harness.Must(t, err)
	t.Cleanup(func() { harness.Must(t, workspace.Remove(context.WithoutCancel(t.Context()))) })
	r := reader{clone: t.TempDir(), gobin: t.TempDir(), env: append(workspace.Env, "TMPDIR="+t.TempDir())}
	harness.Must(t, os.CopyFS(filepath.Join(r.clone, "examples"), os.DirFS(filepath.Join(harness.Root(), "examples"))))
	r.run(t, "git init -q && git add . && git commit -qm 'Add the shop' && git update-ref refs/remotes/origin/main HEAD")
	r.run(t, "export PATH="+r.gobin+":$PATH")
	return r
}

// run fails the test unless the command exits with the code that its comment names, or else with 0.
func (r reader) run(t *testing.T, command string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-o", "pipefail", "-c", keepShellState+command)
	cmd.Dir, cmd.Env = r.clone, r.env
	installs := strings.HasPrefix(command, "make install")
	if strings.HasPrefix(command, "make ") {
		cmd = exec.CommandContext(t.Context(), "bash", "-c", command)
		cmd.Dir, cmd.Env = harness.Root(), append(os.Environ(), "GOBIN="+r.gobin)
		if !installs {
			cmd.Env = append(cmd.Env, "MAKEFLAGS=n") // The other targets are, or have, tests of their own.
		}
	}
	want := "0"
	if match := expectedExit.FindStringSubmatch(command); match != nil {
		want = match[1]
	}
	output, _ := cmd.CombinedOutput() // The exit code is checked below.
	t.Logf("$ %s\n%s", command, output)
	if strconv.Itoa(cmd.ProcessState.ExitCode()) != want {
		t.Fatalf("%s, want %s", cmd.ProcessState, want)
	}
	if installs {
		_, err := os.Stat(filepath.Join(r.gobin, "kubectl-kz"))
		harness.Must(t, err)
	}
}

func TestTheManualLinksToWhatExists(t *testing.T) {
	for _, page := range pages(t, "README.md", "docs/*.md", "docs/guides/*.md") {
		for _, link := range localLink.FindAllStringSubmatch(readPage(t, page), -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", filepath.Base(page), err)
			} else if anchor != "" && !slices.Contains(anchorsOf(t, target), anchor) {
				t.Errorf("%s: %s has no heading for #%s", filepath.Base(page), filepath.Base(target), anchor)
			}
		}
	}
}

func TestTheIndexListsEveryPage(t *testing.T) {
	docs := filepath.Join(harness.Root(), "docs")
	index := readPage(t, filepath.Join(docs, "README.md"))
	for _, page := range pages(t, "docs/*.md", "docs/guides/*.md") {
		if name := strings.TrimPrefix(page, docs+"/"); name != "README.md" && !strings.Contains(index, "]("+name+")") {
			t.Errorf("docs/README.md has no link to %s", name)
		}
	}
}

// anchorsOf returns the anchors that GitHub gives to a page's headings.
func anchorsOf(t *testing.T, page string) []string {
	t.Helper()
	var anchors []string
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(readPage(t, page), ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}

func pages(t *testing.T, patterns ...string) []string {
	t.Helper()
	var paths []string
	for _, pattern := range patterns {
		matches, err := filepath.Glob(filepath.Join(harness.Root(), pattern))
		if err != nil || len(matches) == 0 {
			t.Fatalf("no page matches %s: %v", pattern, err)
		}
		paths = append(paths, matches...)
	}
	return paths
}

func readPage(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	harness.Must(t, err)
	return string(text)
}
