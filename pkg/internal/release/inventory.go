package release

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/plan"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// list is an inventory that is being edited.
type list map[manifest.Ref]manifest.Owned

func listOf(owned []manifest.Owned) list {
	l := make(list, len(owned))
	for _, object := range owned {
		l[object.Ref] = object
	}
	return l
}

func (l list) sorted() []manifest.Owned {
	return slices.SortedFunc(maps.Values(l), func(a, b manifest.Owned) int { return a.Compare(b.Ref) })
}

func (l list) markUnrendered() {
	for ref, object := range l {
		object.Rendered = false
		l[ref] = object
	}
}

func (l list) markRendered(ref manifest.Ref) {
	if object, listed := l[ref]; listed {
		object.Rendered = true
		l[ref] = object
	}
}

// progress says which run carries out a plan, and when its inventory is taken.
type progress struct {
	release  string
	revision int
	// ahead also lists what is about to be written, so that a run killed in mid-write forgets nothing.
	ahead bool
}

// inventory returns what a release owns, given what it owned before and how far a plan has been carried out.
func inventory(before []manifest.Owned, p *plan.Plan, run progress) []manifest.Owned {
	owned := listOf(before)
	// Until all is applied, the workloads may still use what the last ship rendered.
	if !slices.ContainsFunc(p.Entries, func(entry *changeset.Entry) bool { return entry.Pending() && !entry.Hook }) {
		owned.markUnrendered()
	}
	for _, ref := range p.Forgotten {
		delete(owned, ref)
	}
	for _, entry := range p.Removals {
		if entry.Applied {
			delete(owned, entry.Ref)
		}
	}
	for _, entry := range p.Entries {
		owned.update(entry, run)
	}
	// A hook that may run one day is listed now, so that the next ship can tell whether it has changed.
	for _, hook := range p.Idle {
		if object, listed := owned[hook.Ref]; listed || !hook.Unowned {
			object.Ref, object.Generated, object.Rendered, object.HookDigest = hook.Ref, hook.Generated, true, manifest.Digest(hook.Desired)
			owned[hook.Ref] = object
		}
	}
	return owned.sorted()
}

// update lists a rendered object as far as its write has come.
func (l list) update(entry *changeset.Entry, run progress) {
	if entry.Unowned {
		delete(l, entry.Ref)
		return
	}
	last, listed := l[entry.Ref]
	object := manifest.Owned{Ref: entry.Ref, Generated: entry.Generated, Bare: entry.Bare, Rendered: true, AdoptedIn: last.AdoptedIn}
	if entry.Live == nil {
		object.AdoptedIn = 0
	} else if !listed || !isSameObject(last, entry.Live, run.release) {
		object.AdoptedIn = run.revision
	}
	if entry.Hook {
		object.HookDigest = manifest.Digest(entry.Desired)
	}
	switch {
	case entry.AsLastShipped && !entry.Write && !entry.Applied:
		object.UID, object.RenderDigest, object.LiveDigest = last.UID, last.RenderDigest, last.LiveDigest
	case !entry.Pending():
		object.UID, object.RenderDigest = string(entry.Result.GetUID()), manifest.Digest(entry.Desired)
		// An object that is as declared passes even if the user has no right to write it.
		if entry.Applied || entry.Bare || slices.Contains(manifest.Releases(entry.Result), run.release) {
			object.LiveDigest = manifest.Digest(entry.Result)
		}
	case !run.ahead && !entry.InDoubt:
		if listed && entry.Hook {
			l.markRendered(entry.Ref)
		}
		return
	case entry.Action == record.Update || entry.Action == record.Unchanged:
		if object.UID = string(entry.Live.GetUID()); object.UID == last.UID {
			object.LiveDigest = last.LiveDigest
		}
	}
	l[entry.Ref] = object
}

// withHooksDue is for a state that still has the last run's outcome. If this run is killed, the next must run its hooks.
func withHooksDue(owned []manifest.Owned, p *plan.Plan) []manifest.Owned {
	due := listOf(owned)
	for _, entry := range p.Entries {
		if object, listed := due[entry.Ref]; listed && entry.Hook {
			object.HookDigest = unknownDigest
			due[entry.Ref] = object
		}
	}
	return due.sorted()
}

// isSameObject reports whether a live object is the listed one. The field manager outlasts a restore from a backup.
// A killed run leaves no UID, and on an object with only a name no manager either.
func isSameObject(listed manifest.Owned, live *unstructured.Unstructured, release string) bool {
	return listed.UID == string(live.GetUID()) || slices.Contains(manifest.Releases(live), release) || listed.UID == "" && listed.Bare
}

// afterCleanup drops the old generated ConfigMaps that clean-up deleted, or no longer found.
func afterCleanup(owned []manifest.Owned, entries []record.Cleanup) []manifest.Owned {
	remains := map[manifest.Ref]bool{}
	for _, entry := range entries {
		remains[manifest.Ref{Kind: entry.Kind, Namespace: entry.Namespace, Name: entry.Name}] = entry.Action != record.Deleted
	}
	return slices.DeleteFunc(owned, func(object manifest.Owned) bool {
		return object.Generated && !object.Rendered && object.GroupKind() == manifest.ConfigMap && !remains[object.Ref]
	})
}
