package release

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/store"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// run returns a record. Each step is an action and a ConfigMap's name: "create a" was confirmed, "create a?" is in
// doubt, and "create a!" was never sent.
func run(revision int, command string, outcome record.Outcome, steps ...string) *record.Record {
	rec := &record.Record{ID: strconv.Itoa(revision), Command: command, Outcome: outcome, Release: record.Release{Revision: revision}}
	for _, step := range steps {
		action, marked, _ := strings.Cut(step, " ")
		name := strings.TrimRight(marked, "?!")
		rec.Objects = append(rec.Objects, record.Object{
			APIVersion: "v1", Kind: "ConfigMap", Name: name, Action: record.Action(action),
			Applied: name == marked && action != "unchanged", InDoubt: strings.HasSuffix(marked, "?"),
		})
	}
	return rec
}

func shipped(revision int, steps ...string) *record.Record {
	return run(revision, "ship", record.Succeeded, steps...)
}

// configMaps returns a manifest. A name with a hash is generated.
func configMaps(names ...string) (objects []manifest.Object) {
	for _, name := range names {
		object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap"}}
		object.SetName(name)
		_, _, generated := manifest.SplitHash(name)
		objects = append(objects, manifest.Object{Unstructured: object, Generated: generated})
	}
	return objects
}

func describe(state store.State) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d %s, last good %d:", state.Revision, state.Outcome, state.LastGood)
	for _, object := range state.Owned {
		text.WriteString(" " + object.Name)
		for _, mark := range []struct {
			name string
			set  bool
		}{{"left", !object.Rendered}, {"generated", object.Generated}, {"bare", object.Bare}, {"adopted", object.AdoptedIn > 0}} {
			if mark.set {
				text.WriteString("(" + mark.name + ")")
			}
		}
	}
	return text.String()
}

func TestReplay(t *testing.T) {
	type manifests = map[int]store.Revision
	of := func(names ...string) store.Revision { return store.Revision{Objects: configMaps(names...)} }
	listing := of("b")
	listing.Owned = []manifest.Owned{
		{Ref: manifest.Ref{Kind: "ConfigMap", Name: "a"}, Rendered: true, Bare: true}, {Ref: manifest.Ref{Kind: "ConfigMap", Name: "b"}, AdoptedIn: 2},
	}
	first := store.State{Revision: 1, Outcome: record.Succeeded, LastGood: 1, Owned: []manifest.Owned{
		{Ref: manifest.Ref{Kind: "ConfigMap", Name: "a"}, Rendered: true},
	}}
	undo := run(3, "rollback", record.Succeeded, "unchanged a")
	undo.Release.RolledBackTo = 1
	tests := map[string]struct {
		state     store.State
		later     []*record.Record
		manifests manifests
		want      string
	}{
		"what left the overlay stays listed": {
			first, []*record.Record{shipped(2, "create b")}, manifests{2: of("b")}, "2 succeeded, last good 2: a(left) b",
		},
		"what was pruned does not": {
			first, []*record.Record{shipped(2, "create b", "prune a")}, manifests{2: of("b")}, "2 succeeded, last good 2: b",
		},
		"a killed run": {
			first, []*record.Record{run(2, "ship", record.Running, "create b?", "prune a?")}, nil, "2 running, last good 1: a(left) b",
		},
		"a write that was never sent": {
			first, []*record.Record{run(2, "ship", record.Failed, "create b", "create c!")}, nil, "2 failed, last good 1: a b",
		},
		"a revision without its manifest is none to return to": {
			first, []*record.Record{shipped(2, "unchanged a")}, nil, "2 succeeded, last good 1: a",
		},
		"nor is one without its record": {first, nil, manifests{2: of("b")}, "2 running, last good 1: a(left) b"},
		"a take-over": {
			first, []*record.Record{shipped(2, "update a", "update b")}, manifests{2: of("a", "b")}, "2 succeeded, last good 2: a b(adopted)",
		},
		"a take-over that was undone": {
			first, []*record.Record{shipped(2, "update b"), undo}, manifests{2: of("a", "b"), 3: of("a")}, "3 succeeded, last good 3: a",
		},
		"the oldest record left is no take-over": {
			store.State{}, []*record.Record{shipped(7, "update a")}, manifests{7: of("a")}, "7 succeeded, last good 7: a",
		},
		"a delete":                  {first, []*record.Record{run(2, "delete", record.Succeeded)}, nil, "2 succeeded, last good 0:"},
		"a delete that did not end": {first, []*record.Record{run(2, "delete", record.Failed, "prune a")}, nil, "2 failed, last good 1: a(left)"},
		"a stored inventory knows more than the records": {
			store.State{}, []*record.Record{shipped(9, "update b")}, manifests{9: listing}, "9 succeeded, last good 9: a(left)(bare) b(adopted)",
		},
		"and the runs after it count": {
			store.State{}, []*record.Record{shipped(9, "update b", "prune a"), run(10, "ship", record.Failed, "create c")}, manifests{9: listing},
			"10 failed, last good 9: b(adopted) c",
		},
		"a family is known by any member": {
			store.State{}, []*record.Record{shipped(1, "create a-2222222222"), shipped(2, "create a-4444444444")}, manifests{2: of("a-4444444444")},
			"2 succeeded, last good 2: a-2222222222(left)(generated) a-4444444444(generated)",
		},
	}
	for name, test := range tests {
		if got := describe(replay(test.state, test.later, test.manifests)); got != test.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, test.want)
		}
	}
}

func TestReplayKnowsTheRepository(t *testing.T) {
	from := func(remote string, rec *record.Record) *record.Record {
		rec.Source.Remote = remote
		return rec
	}
	history := []*record.Record{
		from("https://host/first", shipped(1)), from("https://host/second", shipped(2)), shipped(3),
		from("https://host/first", run(4, "rollback", record.Succeeded)), run(5, "delete", record.Succeeded),
	}
	for count, want := range []string{"", "host/first", "host/second", "host/second", "host/second", ""} {
		if got := replay(store.State{}, history[:count], nil).Repositories; !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("after %d runs: got %q, want %q", count, got, want)
		}
	}
}

func TestHasGap(t *testing.T) {
	type manifests = map[int]store.Revision
	listing := store.Revision{Owned: []manifest.Owned{{}}}
	tests := map[string]struct {
		known     int
		later     []*record.Record
		manifests manifests
		want      bool
	}{
		"every run is stored":             {0, []*record.Record{shipped(1), shipped(3)}, manifests{2: {}}, false},
		"the first runs are not":          {0, []*record.Record{shipped(3)}, manifests{3: {}}, true},
		"the state knows those":           {2, []*record.Record{shipped(3)}, nil, false},
		"a stored inventory knows those":  {0, []*record.Record{shipped(8)}, manifests{7: listing}, false},
		"a delete makes them unimportant": {0, []*record.Record{run(5, "delete", record.Succeeded), shipped(6)}, nil, false},
		"one after the inventory is not":  {0, []*record.Record{shipped(9)}, manifests{7: listing}, true},
	}
	for name, test := range tests {
		if got := hasGap(test.known, test.later, test.manifests); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestRunsAfter(t *testing.T) {
	at := func(revision, hour int) *record.Record {
		rec := shipped(revision)
		rec.ID, rec.Started = strconv.Itoa(hour), time.Date(2026, 1, 1, hour, 0, 0, 0, time.UTC)
		return rec
	}
	tests := map[string]struct {
		state   store.State
		history []*record.Record
		later   string
		current bool
	}{
		"a lost state":                      {store.State{}, []*record.Record{at(1, 1), at(2, 2)}, "12", false},
		"an old state":                      {store.State{Revision: 1, RecordID: "1"}, []*record.Record{at(1, 1), at(2, 2), at(3, 3)}, "23", false},
		"its own record is gone":            {store.State{Revision: 1, RecordID: "1"}, []*record.Record{at(3, 3)}, "3", false},
		"only a manifest is newer":          {store.State{Revision: 1, RecordID: "1"}, []*record.Record{at(1, 1)}, "", false},
		"numbering began again":             {store.State{Revision: 1, RecordID: "5"}, []*record.Record{at(1, 5), at(4, 4)}, "", true},
		"began again, and then out of date": {store.State{Revision: 1, RecordID: "5"}, []*record.Record{at(1, 5), at(4, 4), at(5, 6)}, "6", false},
	}
	for name, test := range tests {
		later, current := runsAfter(test.state, test.history)
		var ids strings.Builder
		for _, rec := range later {
			ids.WriteString(rec.ID)
		}
		if ids.String() != test.later || current != test.current {
			t.Errorf("%s: got %q, %t; want %q, %t", name, ids.String(), current, test.later, test.current)
		}
	}
}
