package release

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/source"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/store"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

func TestWithRepository(t *testing.T) {
	tests := map[string]struct {
		known, remote, commit string
		takeOver              bool
		want, wantCommit      string
	}{
		"the first is learnt":        {"", "https://host/a/app.git", "new", false, "host/a/app", "new"},
		"another spelling":           {"host/a/app", "host:a/app", "new", false, "host/a/app", "new"},
		"a mirror is added":          {"host/a/app", "https://mirror/app", "new", false, "host/a/app mirror/app", "new"},
		"a take-over starts again":   {"host/a/app mirror/app", "https://host/b/app", "new", true, "host/b/app", "new"},
		"no remote says nothing":     {"host/a/app", "", "new", true, "host/a/app", "old"},
		"no commit leaves the older": {"host/a/app", "https://host/a/app", "", false, "host/a/app", "old"},
	}
	for name, test := range tests {
		checkout := source.Checkout{Source: record.Source{Remote: test.remote, Commit: test.commit}}
		got := withRepository(store.State{Repositories: strings.Fields(test.known), Commit: "old"}, checkout, test.takeOver)
		if !slices.Equal(got.Repositories, strings.Fields(test.want)) || got.Commit != test.wantCommit {
			t.Errorf("%s: got %q at %s, want %q at %s", name, got.Repositories, got.Commit, test.want, test.wantCommit)
		}
	}
}
