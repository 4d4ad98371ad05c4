package change

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/cleanup"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/lock"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/plan"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// DeleteOptions are the choices of delete.
type DeleteOptions struct {
	Target
	Record                RecordOptions
	DryRun, AllowDataLoss bool
	// Timeout is how long an object may take to go.
	Timeout time.Duration
}

// deletion is a run that deletes a release.
type deletion struct {
	*preview
	options DeleteOptions
	// begun is true once the cluster has a record of the run.
	begun bool
}

// Delete deletes all that a release owns. The report is nil only if the record could not be opened.
func Delete(ctx context.Context, env Env, options DeleteOptions) (*Report, error) {
	r, err := env.begin("delete", options.DryRun, options.Record, record.StageDryRun, record.StageDiff, record.StageApply)
	if err != nil {
		return nil, err
	}
	r.dial(ctx)
	d := &deletion{preview: newPreview(r), options: options}
	locked, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	d.abort = abort

	if err = d.prepare(locked); err == nil && !options.DryRun {
		err = inOrder(locked, d.confirm, d.takeLock, d.remove)
	}
	err = d.conclude(ctx, err)
	d.close(locked)
	return d.report(err)
}

func (d *deletion) prepare(ctx context.Context) error {
	rendered, err := d.locate(ctx, d.options.Target)
	if err == nil && !d.options.DryRun {
		err = d.checkLock(ctx)
	}
	if err != nil {
		return err
	}
	err = d.stage(ctx, record.StageDryRun, func() (summary string, err error) {
		planner := d.newPlanner(ctx, plan.Options{AllowDataLoss: d.options.AllowDataLoss})
		if d.plan, err = planner.Delete(ctx, d.belongings(rendered)); err != nil {
			return "", err
		}
		if err := d.addEarlierGenerations(ctx, planner); err != nil {
			return "", err
		}
		d.note(d.plan.Notes...)
		d.describe()
		if err := d.plan.Err(); err != nil {
			return "", err
		}
		if d.state.Version == "" && len(d.plan.Removals) == 0 {
			return "", &usageError{d.noSuchRelease()}
		}
		return d.acceptance(), nil
	})
	if err == nil {
		err = d.diff(ctx, nil)
	}
	if err == nil {
		d.Observer.Planned(d.redacted())
	}
	return err
}

func (r *release) noSuchRelease() error {
	return fmt.Errorf("there is no release %q in namespace %s; check --name, --namespace and --context", r.home.Name, r.home.Namespace)
}

// belongings returns the inventory. A release that could not keep one has only its overlay to go by.
func (d *deletion) belongings(rendered []*changeset.Entry) []manifest.Owned {
	if d.state.Version != "" {
		return d.state.Owned
	}
	owned := make([]manifest.Owned, len(rendered))
	for i, entry := range rendered {
		owned[i] = manifest.Owned{Ref: entry.Ref}
	}
	return owned
}

// addEarlierGenerations adds what the overlay generated before kz shipped it. No inventory lists those objects, so
// they are held to the rules of clean-up, as if the release's workloads had gone already.
func (d *deletion) addEarlierGenerations(ctx context.Context, planner *plan.Planner) error {
	listed := slices.Clone(d.state.Owned)
	for i := range listed {
		listed[i].Rendered = true
	}
	options := cleanup.Options{Release: d.home.Name, Releases: map[string][]manifest.Owned{d.home.Name: listed}, Secrets: true}
	for _, entry := range d.plan.Removals {
		options.Leaving = append(options.Leaving, entry.Ref)
	}
	decisions, err := cleanup.Plan(ctx, d.cluster, d.catalog, options)
	if err != nil {
		d.notCheckedf(record.StageDryRun, "whether generated objects from before the first ship are left: %v", err)
		return nil
	}
	var earlier []manifest.Owned
	for _, found := range decisions.Entries() {
		if ref := (manifest.Ref{Kind: found.Kind, Namespace: found.Namespace, Name: found.Name}); found.Action == record.ToDelete {
			earlier = append(earlier, manifest.Owned{Ref: ref, Bare: true})
		} else {
			d.warnf(record.StageDryRun, "%s stays: %s", ref, found.Reason)
		}
	}
	if len(earlier) > 0 {
		d.plan, err = planner.Delete(ctx, slices.Concat(d.state.Owned, earlier))
	}
	return err
}

// isHome recognises the namespace that holds the release's lock and records.
func (d *deletion) isHome(entry *changeset.Entry) bool {
	return entry.Is(manifest.Namespace) && entry.Ref.Name == d.home.Namespace
}

func (d *deletion) remove(ctx context.Context) error {
	if len(d.state.Owned)+len(d.plan.Removals) == 0 {
		d.skip(record.StageApply, "the release is deleted already")
		return nil
	}
	next := d.state
	next.Revision, next.RecordID, next.Outcome, next.RenderDigest = next.Revision+1, d.record.ID, record.Running, ""
	if err := d.saveState(ctx, next); err != nil {
		return err
	}
	d.begun, d.record.Release.Revision = true, next.Revision
	d.recordWrites(d.plan.Removals)
	d.storeRecord(ctx)

	return d.stage(ctx, record.StageApply, func() (string, error) {
		writer := d.writer(d.options.Timeout)
		err := d.tracked(ctx, d.plan.Removals, func(ctx context.Context, entries []*changeset.Entry) error {
			if err := writer.Remove(ctx, slices.DeleteFunc(slices.Clone(entries), d.isHome)); err != nil {
				return err
			}
			writer.Disown(ctx, d.plan.Spared)
			// The lock goes with this namespace, so it is last and is not waited for.
			if i := slices.IndexFunc(entries, d.isHome); i >= 0 {
				return writer.StartRemoval(ctx, entries[i])
			}
			return nil
		})
		if err != nil {
			return "", err
		}
		return manifest.Count(len(d.plan.Removals), "object") + " deleted", nil
	})
}

// close leaves the concluded run's record and state in the cluster, and frees the lock.
func (d *deletion) close(locked context.Context) {
	ctx, cancel := closing(locked)
	defer cancel()
	defer d.unlock(ctx)
	if !d.begun || d.stateless || errors.Is(context.Cause(locked), lock.ErrLost) {
		return
	}
	if slices.ContainsFunc(d.plan.Removals, func(entry *changeset.Entry) bool { return entry.Applied && d.isHome(entry) }) {
		return // The records go with the namespace.
	}
	d.storeRecord(ctx)
	// An object that is deleted but has not yet gone stays listed, for the next run to look for.
	state := d.state
	state.Outcome = d.record.Outcome
	err := d.saveState(ctx, state)
	if err == nil && state.Outcome == record.Succeeded {
		err = d.home.Forget(ctx)
	}
	if err != nil {
		d.warnf(record.StageApply, "the release's stored manifests are still there; run the command again to remove them: %v", err)
	}
}
