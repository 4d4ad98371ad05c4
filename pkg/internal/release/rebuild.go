package release

import (
	"context"
	"errors"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/journal"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/source"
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
	revisions := map[int]store.Revision{}
	for _, number := range r.index.Revisions {
		if number <= r.state.Revision {
			continue
		}
		switch revision, err := r.store.Revision(ctx, number); {
		case err == nil:
			revisions[number] = revision
		case !isDamage(err) && !apierrors.IsForbidden(err):
			return err
		}
	}
	r.rebuilt, r.mayLackObjects = true, hasGap(r.state.Revision, later, revisions)
	r.state = replay(r.state, later, revisions)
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

// hasGap reports whether a run is missing that came after the newest inventory: a state's, or a stored revision's.
func hasGap(known int, later []*record.Record, revisions map[int]store.Revision) bool {
	stored := sets.KeySet(revisions)
	for number, revision := range revisions {
		if revision.Owned != nil {
			known = max(known, number)
		}
	}
	for _, rec := range later {
		if stored.Insert(rec.Release.Revision); isDeletion(rec) {
			known = max(known, rec.Release.Revision)
		}
	}
	for number := range stored {
		if number > known+1 && !stored.Has(number-1) {
			return true
		}
	}
	return false
}

func isDeletion(rec *record.Record) bool {
	return rec.Command == "delete" && rec.Outcome == record.Succeeded
}

// replay returns the state after some later runs. Either a run's record or its manifest may be missing.
func replay(state store.State, later []*record.Record, revisions map[int]store.Revision) store.State {
	records := map[int]*record.Record{}
	for _, rec := range later {
		records[rec.Release.Revision] = rec
	}
	numbers := slices.AppendSeq(slices.Collect(maps.Keys(records)), maps.Keys(revisions))
	slices.Sort(numbers)

	owned, generated := listOf(state.Owned), map[manifest.Ref]bool{}
	for _, number := range slices.Compact(numbers) {
		state.Revision, state.RecordID, state.Outcome, state.RenderDigest, state.RollbackFrom = number, "", record.Running, "", 0
		revision, applied := revisions[number]
		if revision.Owned != nil {
			owned = listOf(revision.Owned)
		}
		if applied {
			owned.markUnrendered()
		}
		if rec := records[number]; rec != nil {
			state = afterRun(state, rec)
			owned.replay(rec)
		}
		for _, object := range revision.Objects {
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

// afterRun returns what a record says of the state, apart from its inventory.
func afterRun(state store.State, rec *record.Record) store.State {
	state.RecordID, state.Outcome, state.RenderDigest, state.Images = rec.ID, rec.Outcome, rec.Render.Digest, rec.Render.Images
	switch {
	case isDeletion(rec):
		state.LastGood, state.Repositories, state.Commit = 0, nil, ""
	case rec.Command == "ship":
		// A record does not tell a mirror from a take-over, so only the last repository counts.
		state = withRepository(state, source.Checkout{Source: rec.Source}, true)
	}
	return state
}

// unknownDigest matches no object. It says that the release has written one, and not what that gave.
const unknownDigest = "unknown"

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
		next, listed := l[ref]
		next.Ref, next.Rendered = ref, object.Action != record.Prune
		switch isOther := next.UID != "" && next.UID != object.UID; {
		case object.Action == record.Create:
			next.AdoptedIn = 0
		case object.Action == record.Prune, object.Action == record.Replace:
		case !listed && knowsBefore, isOther:
			next.AdoptedIn = rec.Release.Revision
		}
		if next.UID = object.UID; object.Action == record.Replace && !object.Applied {
			next.UID = ""
		}
		if object.Applied {
			next.RenderDigest, next.LiveDigest = "", unknownDigest
		}
		switch {
		// After a failure, an object that is deleted may not have gone yet.
		case object.Action == record.Prune && rec.Outcome == record.Succeeded, object.Unowned:
			delete(l, ref)
		case object.Applied, object.InDoubt, object.Action == record.Unchanged, object.Action == record.Prune:
			l[ref] = next
		}
	}
}
