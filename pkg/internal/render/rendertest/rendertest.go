// Package rendertest writes kustomize trees for tests.
package rendertest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// Tree is an archive on disk.
type Tree struct {
	// Overlays are its top directories, except those that start with an underscore.
	Overlays []string
	// Marks has what follows " <-- " on a line, or after " <-- file: " for the whole file. The files are written without that.
	Marks map[manifest.Position]string
}

// Write puts a txtar archive in a new directory, and makes that the working directory.
// In its files, <CR>, <SP> and <BOM> stand for those characters.
func Write(tb testing.TB, archive string) Tree {
	tb.Helper()
	tb.Chdir(tb.TempDir())
	tree := Tree{Marks: map[manifest.Position]string{}}
	unseen := strings.NewReplacer("<CR>", "\r", "<SP>", " ", "<BOM>", "\ufeff")
	for _, file := range txtar.Parse([]byte(archive)).Files {
		lines := strings.Split(string(file.Data), "\n")
		for i, line := range lines {
			if text, mark, found := strings.Cut(line, " <-- "); found {
				at := manifest.Position{File: filepath.FromSlash(file.Name), Line: i + 1}
				if mark, found = strings.CutPrefix(mark, "file: "); found {
					at.Line = 0
				}
				lines[i], tree.Marks[at] = text, mark
			}
		}
		WriteFile(tb, file.Name, unseen.Replace(strings.Join(lines, "\n")))
		if top, _, _ := strings.Cut(file.Name, "/"); top[0] != '_' && !slices.Contains(tree.Overlays, top) {
			tree.Overlays = append(tree.Overlays, top)
		}
	}
	return tree
}

// WriteTestdata is [Write] for an archive in a file.
func WriteTestdata(tb testing.TB, path string) Tree {
	tb.Helper()
	archive, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return Write(tb, string(archive))
}

// WriteFile writes a file, and the directories that it needs. A script is made executable.
func WriteFile(tb testing.TB, path, content string) {
	tb.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		tb.Fatal(err)
	}
	mode := os.FileMode(0o600)
	if strings.HasPrefix(content, "#!") {
		mode = 0o700
	}
	if err := os.WriteFile(path, []byte(content), mode); err != nil {
		tb.Fatal(err)
	}
}
