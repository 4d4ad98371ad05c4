package change

import (
	"maps"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/plan"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// inventory returns what a release owns, given what it owned before and how far a plan has been carried out.
// With ahead, it also lists what is about to be written, so that a run killed in mid-write forgets nothing.
func inventory(before []manifest.Owned, p *plan.Plan, ahead bool) []manifest.Owned {
	complete := !slices.ContainsFunc(p.Entries, (*changeset.Entry).Pending)
	owned := make(map[manifest.Ref]manifest.Owned, len(before))
	for _, object := range before {
		// Until all is applied, the workloads may still use what the last ship rendered.
		object.Rendered = object.Rendered && !complete
		owned[object.Ref] = object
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
		object := manifest.Owned{Ref: entry.Ref, Generated: entry.Generated, Bare: entry.Bare, Rendered: true}
		switch last := owned[entry.Ref]; {
		case entry.AsLastShipped && !entry.Write && !entry.Applied:
			object.UID, object.RenderDigest, object.LiveDigest = last.UID, last.RenderDigest, last.LiveDigest
		case !entry.Pending():
			object.UID = string(entry.Result.GetUID())
			object.RenderDigest, object.LiveDigest = manifest.Digest(entry.Desired), manifest.Digest(entry.Result)
		case !ahead && !entry.InDoubt:
			continue
		case entry.Action == record.Update || entry.Action == record.Unchanged:
			object.UID = string(entry.Live.GetUID())
		}
		owned[entry.Ref] = object
	}
	return slices.SortedFunc(maps.Values(owned), func(a, b manifest.Owned) int { return a.Compare(b.Ref) })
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
