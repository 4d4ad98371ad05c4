package node

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// The scenarios node-config, node-life and node-runtime check the node as a whole.

func TestExpand(t *testing.T) {
	env := map[string]string{"A": "a", "REF": "$(A)", "EMPTY": ""}
	for text, want := range map[string]string{
		"x$(A)y$(A)": "xaya",
		"$(EMPTY)":   "",
		"$(UNSET)":   "$(UNSET)",
		"$(REF)":     "$(A)",
		"$$(A)":      "$(A)",
		"$$$(A)":     "$a",
		"$A ${A} $":  "$A ${A} $",
		"$(A":        "$(A",
		"$($(A))":    "$($(A))",
		"$()":        "$()",
	} {
		if got := expand(text, env); got != want {
			t.Errorf("expand(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestRelistsAreASecondApart(t *testing.T) {
	seenRunning := relistAfter(firstRelist.Add(2300 * time.Millisecond))
	if got := seenRunning.Sub(firstRelist); got != 3*time.Second {
		t.Errorf("a start at 2.3s shows at %s, want 3s", got)
	}
	if got := relistAfter(seenRunning.Add(time.Millisecond)).Sub(seenRunning); got != time.Second {
		t.Errorf("an exit just after a relist shows %s after it, want 1s", got)
	}
}

func TestReplaceLeavesOnlyTheNewFiles(t *testing.T) {
	dir := t.TempDir()
	old := files{"kept": {"1", 0o644}, "dropped": {"1", 0o644}}
	if err := old.replace(dir, nil); err != nil {
		t.Fatal(err)
	}
	if err := (files{"kept": {"2", 0o644}, "deep/file": {"3", 0o400}}).replace(dir, old); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{"kept": "2", "deep/file": "3"} {
		if got, err := os.ReadFile(filepath.Join(dir, path)); string(got) != want {
			t.Errorf("%s holds %q, want %q: %v", path, got, want, err)
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 4 {
		t.Errorf("got %v, want ..data, its one directory, deep and kept", entries)
	}
}

func TestLogDropsItsOldestLines(t *testing.T) {
	log := newLog()
	for i := range 3 {
		fmt.Fprintf(log, "%d%s\n", i, strings.Repeat(" ", logLimit/2-2))
	}
	if got := strings.Fields(string(log.tail(10))); !slices.Equal(got, []string{"1", "2"}) {
		t.Errorf("got the lines %v, want 1 and 2", got)
	}
}
