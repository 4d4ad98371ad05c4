package release

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/journal"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/plan"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/redact"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/store"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// memory is a release's storage. It lacks the methods that a [Revision] does not call.
type memory struct {
	storage
	t                     *testing.T
	state                 store.State
	manifests, records    []int
	stateErr, manifestErr error
}

func (m *memory) State(context.Context) (store.State, error) { return m.state, nil }

func (m *memory) Index(context.Context) (store.Index, error) {
	return store.Index{Revisions: slices.Clone(m.manifests), Newest: m.state.Revision}, nil
}

func (m *memory) SaveState(_ context.Context, state store.State) (store.State, error) {
	switch {
	case m.stateErr != nil:
		return state, m.stateErr
	case state.Version != m.state.Version:
		return state, store.ErrStateChanged
	}
	state.Version += "+"
	m.state = state
	return state, nil
}

func (m *memory) Revision(_ context.Context, number int) (store.Revision, error) {
	if !slices.Contains(m.manifests, number) {
		return store.Revision{}, &store.UnreadableError{Err: errors.New("it is gone")}
	}
	return store.Revision{}, nil
}

func (m *memory) SaveRevision(_ context.Context, number int, _ store.Revision) error {
	if m.manifestErr == nil {
		m.manifests = append(m.manifests, number)
	}
	return m.manifestErr
}

func (m *memory) SaveRecord(_ context.Context, rec *record.Record, _ *store.Signer) error {
	m.records = slices.Compact(append(m.records, rec.Release.Revision))
	return nil
}

func (m *memory) Trim(context.Context, int, store.State) error { return nil }

type warnings struct {
	journal.Observer
	text string
}

func (w *warnings) Note(note record.Note) { w.text += note.Message + "\n" }

// attempt is one run's way through a [Revision], in the order that a ship has.
type attempt struct {
	t        *testing.T
	revision *Revision
	entry    *changeset.Entry
	warned   *warnings
}

// begin opens the release for a change whose only object is the ConfigMap of that name.
func (m *memory) begin(name string, isNew bool) *attempt {
	t := m.t
	a := &attempt{t: t, warned: &warnings{}}
	j, err := journal.Open(journal.Run{Command: "ship", DryRun: true}, journal.Options{}, &redact.Redactor{}, a.warned)
	r := &Release{Name: "shop", store: m, journal: j}
	if err := errors.Join(err, r.read(t.Context())); err != nil {
		t.Fatal(err)
	}
	object := configMaps(name)[0]
	a.entry = &changeset.Entry{Ref: object.Ref(), Action: record.Create, Write: isNew, Desired: object.Unstructured, Result: object.Unstructured}
	if !isNew {
		a.entry.Action, a.entry.Live = record.Unchanged, object.Unstructured
	}
	a.revision = r.NewRevision(Change{
		Plan: &plan.Plan{Entries: []*changeset.Entry{a.entry}}, Digest: name, Manifest: func() store.Revision { return store.Revision{} },
	})
	return a
}

func (a *attempt) saveIntent() *attempt {
	if err := a.revision.SaveIntent(a.t.Context()); err != nil {
		a.t.Fatal(err)
	}
	return a
}

func (a *attempt) apply() *attempt {
	a.entry.Applied = a.entry.Write
	a.revision.SaveApplied(a.t.Context())
	return a
}

func (a *attempt) close(outcome record.Outcome) *attempt {
	a.revision.SaveAndUnlock(a.t.Context(), outcome)
	return a
}

func TestRevision(t *testing.T) {
	const untouched = "1 succeeded, last good 1: a; manifests [1], records [1]"
	tests := map[string]struct {
		run           func(*memory) *attempt
		want, warning string
	}{
		"a success": {
			run:  func(m *memory) *attempt { return m.begin("b", true).saveIntent().apply().close(record.Succeeded) },
			want: "2 succeeded, last good 2: a(left) b; manifests [1 2], records [1 2]",
		},
		"a failed check": {
			run:  func(m *memory) *attempt { return m.begin("b", true).saveIntent().apply().close(record.Failed) },
			want: "2 failed, last good 1: a(left) b; manifests [1 2], records [1 2]",
		},
		"a failed apply": {
			run:  func(m *memory) *attempt { return m.begin("b", true).saveIntent().close(record.Failed) },
			want: "2 failed, last good 1: a; manifests [1], records [1 2]",
		},
		"a kill": {
			run:  func(m *memory) *attempt { return m.begin("b", true).saveIntent() },
			want: "2 running, last good 1: a b; manifests [1], records [1 2]",
		},
		"a lost lock": {
			run: func(m *memory) *attempt {
				a := m.begin("b", true).saveIntent()
				a.revision.release.lockLost.Store(true)
				return a.close(record.Failed)
			},
			want: "2 running, last good 1: a b; manifests [1], records [1 2]",
		},
		"prerequisites that were undone take no number": {
			run: func(m *memory) *attempt {
				a := m.begin("b", true)
				if err := a.revision.SaveInventory(t.Context()); err != nil || len(m.state.Owned) != 2 {
					m.t.Errorf("the list is %v: %v", m.state.Owned, err)
				}
				return a.close(record.Failed)
			},
			want: untouched,
		},
		"no change": {
			run:  func(m *memory) *attempt { return m.begin("a", false).apply().close(record.Succeeded) },
			want: untouched,
		},
		"no change stores a lost manifest again": {
			run: func(m *memory) *attempt {
				m.manifests = nil
				return m.begin("a", false).apply().close(record.Succeeded)
			},
			want: untouched,
		},
		"no change after a failure": {
			run: func(m *memory) *attempt {
				m.begin("b", true).saveIntent().apply().close(record.Failed)
				return m.begin("b", false).apply().close(record.Succeeded)
			},
			want: "3 succeeded, last good 3: a(left) b; manifests [1 2 3], records [1 2 3]",
		},
		"a manifest that cannot be stored": {
			run: func(m *memory) *attempt {
				m.manifestErr = errors.New("no room")
				return m.begin("b", true).saveIntent().apply().close(record.Succeeded)
			},
			want: "2 succeeded, last good 1: a(left) b; manifests [1], records [1 2]", warning: "revision 2 cannot be rolled back to",
		},
		"no right to store": {
			run: func(m *memory) *attempt {
				m.stateErr = apierrors.NewForbidden(corev1.Resource("configmaps"), "state", errors.New("no role"))
				return m.begin("b", true).saveIntent().apply().close(record.Succeeded)
			},
			want: untouched, warning: "may not keep ConfigMaps",
		},
		"another run came in between": {
			run: func(m *memory) *attempt {
				a := m.begin("b", true)
				m.state.Version += "+"
				if err := a.revision.SaveIntent(t.Context()); !errors.Is(err, store.ErrStateChanged) {
					m.t.Errorf("got %v, want %v", err, store.ErrStateChanged)
				}
				return a.close(record.Failed)
			},
			want: untouched,
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			m := &memory{t: t}
			m.begin("a", true).saveIntent().apply().close(record.Succeeded)
			warned := test.run(m).warned.text
			if got := fmt.Sprintf("%s; manifests %v, records %v", describe(m.state), m.manifests, m.records); got != test.want {
				t.Errorf("\n got %s\nwant %s", got, test.want)
			}
			if !strings.Contains(warned, test.warning) || (warned == "") != (test.warning == "") {
				t.Errorf("the warnings are %q, want %q", warned, test.warning)
			}
		})
	}
}

func TestOnlyAnUnfinishedRollbackRemembersWhereItBegan(t *testing.T) {
	m := &memory{t: t}
	for _, step := range []struct {
		from    int
		outcome record.Outcome
		want    int
	}{{0, record.Succeeded, 0}, {1, record.Failed, 1}, {1, record.Succeeded, 0}, {3, record.Interrupted, 3}, {0, record.Failed, 0}} {
		a := m.begin("a", true)
		a.revision.change.RollbackFrom = step.from
		if a.saveIntent().apply().close(step.outcome); m.state.RollbackFrom != step.want {
			t.Errorf("revision %d: got %d, want %d", m.state.Revision, m.state.RollbackFrom, step.want)
		}
	}
}
