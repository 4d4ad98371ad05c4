package release

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/plan"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/store"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Deletion leaves the mark of a delete on a release. The records stay, and the revisions go on from the same number.
type Deletion struct {
	release *Release
	plan    *plan.Plan
	begun   bool
}

// NewDeletion prepares to delete what a plan removes. It writes nothing.
func (r *Release) NewDeletion(p *plan.Plan) *Deletion { return &Deletion{release: r, plan: p} }

// IsHome recognises the namespace that holds the release's lock and records.
func (r *Release) IsHome(entry *changeset.Entry) bool {
	return entry.Is(manifest.Namespace) && entry.Ref.Name == r.Namespace
}

// IsDone reports whether an earlier delete has left nothing to do.
func (d *Deletion) IsDone() bool {
	return len(d.release.found.Owned)+len(d.release.index.Revisions)+len(d.plan.Removals) == 0
}

// Undecided returns the release's objects that the plan neither deletes nor lets go of.
func (d *Deletion) Undecided() []manifest.Owned {
	left := listOf(d.release.found.Owned)
	for _, ref := range d.plan.Forgotten {
		delete(left, ref)
	}
	for _, entry := range d.plan.Removals {
		delete(left, entry.Ref)
	}
	return left.sorted()
}

// SaveIntent gives the run its revision number, and leaves its record in the cluster.
func (d *Deletion) SaveIntent(ctx context.Context) error {
	r, state := d.release, d.release.state
	state.Revision, state.RecordID, state.Outcome = r.nextRevision(), r.journal.ID(), record.Running
	state.RenderDigest, state.RollbackFrom, state.Images = "", 0, nil
	if err := r.saveState(ctx, state); err != nil {
		return err
	}
	d.begun = true
	r.journal.Set(func(rec *record.Record) { rec.Release.Revision = state.Revision })
	r.journal.Sending(d.plan.Removals)
	r.SaveRecord(ctx)
	r.journal.Sent(d.plan.Removals)
	return nil
}

// DeleteRevisions deletes the stored manifests, and the Secrets that hold parts of them.
func (d *Deletion) DeleteRevisions(ctx context.Context) error {
	r := d.release
	if r.forbidden {
		return nil
	}
	namespaces := []string{r.Namespace}
	for _, object := range r.found.Owned {
		if object.Namespace != "" && !slices.Contains(namespaces, object.Namespace) {
			namespaces = append(namespaces, object.Namespace)
		}
	}
	switch err := r.store.DeleteRevisions(ctx, namespaces); {
	case apierrors.IsForbidden(err):
		r.journal.Warnf(record.StageApply, "the release's stored manifests are still there: %v", err)
	case err != nil:
		return fmt.Errorf("%w\n    next: run the command again", err)
	}
	return nil
}

// SaveAndUnlock leaves the concluded run's record and state in the cluster, and frees the lock.
func (d *Deletion) SaveAndUnlock(ctx context.Context, outcome record.Outcome) {
	r := d.release
	ctx, cancel := Closing(ctx)
	defer cancel()
	defer r.unlock(ctx)
	homeIsGoing := slices.ContainsFunc(d.plan.Removals, func(entry *changeset.Entry) bool { return entry.Applied && r.IsHome(entry) })
	if !d.begun || r.forbidden || r.LostLock() || homeIsGoing {
		return
	}
	r.SaveRecord(ctx)
	// After a failure all stays listed: an object that is deleted may not have gone yet.
	state := r.state
	if state.Outcome = outcome; outcome == record.Succeeded {
		state = store.State{Revision: state.Revision, RecordID: state.RecordID, Outcome: outcome}
	}
	if err := r.saveState(ctx, state); err != nil {
		r.journal.Warnf(record.StageApply, "the release's state could not be updated; run the command again: %v", err)
	}
}
