package release

import (
	"context"
	"errors"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/journal"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/store"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// rebuildState brings a state that was deleted, or restored from an old backup, up to the newest stored run.
func (r *Release) rebuildState(ctx context.Context) error {
	stored, err := r.store.History(ctx)
	if err != nil && !errors.As(err, new(*store.UnreadableError)) {
		return err
	}
	later, current := runsAfter(r.state, recordsOf(stored))
	if current {
		return nil
	}
	manifests := map[int][]manifest.Object{}
	for _, number := range r.index.Revisions {
		if number <= r.state.Revision {
			continue
		}
		switch revision, err := r.store.Revision(ctx, number); {
		case err == nil:
			manifests[number] = revision.Objects
		case !isDamage(err) && !apierrors.IsForbidden(err):
			return err
		}
	}
	r.state, r.rebuilt = replay(r.state, later, manifests), true
	return nil
}

// runsAfter returns the records that a state does not know. A state whose own run is the newest is current, whatever
// the numbers say: earlier versions of kz began again at 1 after a state was lost.
func runsAfter(state store.State, history []*record.Record) (later []*record.Record, current bool) {
	own := slices.IndexFunc(history, func(rec *record.Record) bool { return rec.ID == state.RecordID })
	var older bool
	for _, rec := range history {
		switch {
		case rec.Release.Revision <= state.Revision:
		case own >= 0 && rec.Started.Before(history[own].Started):
			older = true
		default:
			later = append(later, rec)
		}
	}
	return later, older && len(later) == 0
}

// replay returns the state after some later runs. Either a run's record or its manifest may be missing.
func replay(state store.State, later []*record.Record, manifests map[int][]manifest.Object) store.State {
	records := map[int]*record.Record{}
	for _, rec := range later {
		records[rec.Release.Revision] = rec
	}
	numbers := slices.AppendSeq(slices.Collect(maps.Keys(records)), maps.Keys(manifests))
	slices.Sort(numbers)

	owned, generated := listOf(state.Owned), map[manifest.Ref]bool{}
	for _, number := range slices.Compact(numbers) {
		state.Revision, state.RecordID, state.Outcome, state.RenderDigest, state.RollbackFrom = number, "", record.Running, "", 0
		objects, applied := manifests[number]
		if applied {
			owned.markUnrendered()
		}
		if rec := records[number]; rec != nil {
			state.RecordID, state.Outcome, state.RenderDigest, state.Images = rec.ID, rec.Outcome, rec.Render.Digest, rec.Render.Images
			if owned.replay(rec); rec.Command == "delete" && rec.Outcome == record.Succeeded {
				state.LastGood = 0
			}
		}
		for _, object := range objects {
			generated[object.Ref().Family()] = object.Generated
			if _, listed := owned[object.Ref()]; !listed && records[number] == nil {
				owned[object.Ref()] = manifest.Owned{Ref: object.Ref()}
			}
			owned.markRendered(object.Ref())
		}
		state.CustomKinds = customKindsOf(state, store.State{Owned: owned.sorted()})
		if applied && state.Outcome == record.Succeeded {
			state.LastGood = number
		}
	}
	state.Owned = owned.sorted()
	for i, object := range state.Owned {
		state.Owned[i].Generated = object.Generated || object.Ref != object.Family() && generated[object.Family()]
	}
	return state
}

// replay lists what one run wrote, and drops what it deleted or let go of.
func (l list) replay(rec *record.Record) {
	knowsBefore := len(l) > 0
	if rec.Outcome == record.Succeeded {
		maps.DeleteFunc(l, func(_ manifest.Ref, object manifest.Owned) bool {
			return rec.Command == "delete" || rec.Release.RolledBackTo > 0 && object.AdoptedIn > rec.Release.RolledBackTo
		})
	}
	for _, object := range rec.Objects {
		ref := journal.RefOf(object)
		last, listed := l[ref]
		next := manifest.Owned{Ref: ref, Generated: last.Generated, AdoptedIn: last.AdoptedIn, Rendered: object.Action != record.Prune}
		if object.Applied || object.Action != record.Replace {
			next.UID = object.UID
		}
		if !listed && knowsBefore && object.Action != record.Create && object.Action != record.Prune {
			next.AdoptedIn = rec.Release.Revision
		}
		switch {
		case object.Action == record.Prune && object.Applied, object.Unowned:
			delete(l, ref)
		case object.Applied, object.InDoubt, object.Action == record.Unchanged, object.Action == record.Prune:
			l[ref] = next
		}
	}
}
