package change

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/cleanup"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/health"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/journal"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/plan"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/release"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// DeleteOptions are the choices of delete.
type DeleteOptions struct {
	Target
	Record                       journal.Options
	DryRun, AllowDataLoss, Adopt bool
	// Timeout is how long an object may take to go.
	Timeout time.Duration
}

// Delete deletes all that a release owns. The report is nil only if the record could not be opened.
func Delete(ctx context.Context, env Env, options DeleteOptions) (*Report, error) {
	r, err := start(env, "delete", options.DryRun, options.Record, record.StageDryRun, record.StageDiff, record.StageApply)
	if err != nil {
		return nil, err
	}
	if err := r.dialFor(ctx, options.Target); err != nil {
		return r.finish(ctx, err)
	}
	p, err := prepareDelete(ctx, r, options)
	if err != nil || options.DryRun {
		return r.finish(ctx, err)
	}
	if err := r.confirm(ctx); err != nil {
		return r.finish(ctx, err)
	}
	deletion := p.release.NewDeletion(p.plan)
	outcome, err := r.conclude(ctx, lockAndDelete(ctx, r, p, deletion, options.Timeout))
	deletion.SaveAndUnlock(ctx, outcome)
	return r.report(err)
}

func prepareDelete(ctx context.Context, r *run, options DeleteOptions) (*proposal, error) {
	found, err := locate(ctx, r, options.Target)
	if err != nil {
		return nil, err
	}
	rel := found.release
	if err := options.checkRepository(ctx, found.overlay, rel, options.Adopt); err != nil {
		return nil, err
	}
	if !options.DryRun {
		if err := rel.CheckLock(ctx); err != nil {
			return nil, err
		}
	}
	p := &proposal{release: rel, planner: newPlanner(r, rel.Name, plan.Options{AllowDataLoss: options.AllowDataLoss})}
	p.planner.Claimant = rel.Claimant(ctx)
	if err := dryRunDelete(ctx, r, p, inventoryOf(found)); err != nil {
		return nil, err
	}
	if err := summarise(ctx, r, p, nil); err != nil {
		return nil, err
	}
	r.journal.Progress.Planned(r.journal.Record())
	return p, nil
}

// inventoryOf returns what a release owns. One that could not keep a list has only its overlay to go by.
func inventoryOf(found located) []manifest.Owned {
	if found.release.Exists() {
		return found.release.Owned()
	}
	owned := make([]manifest.Owned, len(found.resolved.Entries))
	for i, entry := range found.resolved.Entries {
		owned[i] = manifest.Owned{Ref: entry.Ref, Generated: entry.Generated}
	}
	return owned
}

func dryRunDelete(ctx context.Context, r *run, p *proposal, owned []manifest.Owned) error {
	return r.journal.Stage(ctx, record.StageDryRun, func() (summary string, err error) {
		if p.plan, err = p.planner.Delete(ctx, owned); err != nil {
			return "", err
		}
		if earlier := generatedBeforeKz(ctx, r, p); len(earlier) > 0 {
			if p.plan, err = p.planner.Delete(ctx, slices.Concat(owned, earlier)); err != nil {
				return "", err
			}
		}
		if err := recordPlan(r, p); err != nil {
			return "", err
		}
		if !p.release.Exists() && len(p.plan.Removals) == 0 {
			return "", p.release.NotFound()
		}
		return acceptance(p), nil
	})
}

// generatedBeforeKz returns what the overlay generated before kz shipped it. No inventory lists those objects, so
// they are held to the rules of clean-up, as if the release's workloads had gone already.
func generatedBeforeKz(ctx context.Context, r *run, p *proposal) []manifest.Owned {
	listed := slices.Clone(p.release.Owned())
	for i := range listed {
		listed[i].Rendered = true
	}
	known := cleanup.Release{Owned: listed, CustomKinds: p.release.CustomKinds()}
	options := cleanup.Options{Release: p.release.Name, Releases: map[string]cleanup.Release{p.release.Name: known}, Secrets: true}
	for _, entry := range p.plan.Removals {
		options.Leaving = append(options.Leaving, entry.Ref)
	}
	decisions, err := cleanup.Plan(ctx, r.cluster, r.catalog, options)
	if err != nil {
		r.journal.NotCheckedf(record.StageDryRun, "whether generated objects from before the first ship are left: %v", err)
		return nil
	}
	var earlier []manifest.Owned
	for _, found := range decisions.Entries() {
		if ref := (manifest.Ref{Kind: found.Kind, Namespace: found.Namespace, Name: found.Name}); found.Action == record.ToDelete {
			earlier = append(earlier, manifest.Owned{Ref: ref, Bare: true})
		} else {
			r.journal.Warnf(record.StageDryRun, "%s stays: %s", ref, found.Reason)
		}
	}
	return earlier
}

func lockAndDelete(ctx context.Context, r *run, p *proposal, deletion *release.Deletion, timeout time.Duration) error {
	ctx = p.release.WhileLocked(ctx)
	if err := p.release.Lock(ctx, r.lockHolder()); err != nil {
		return err
	}
	if deletion.IsDone() {
		r.journal.Skip(record.StageApply, "the release is deleted already")
		return nil
	}
	checker := r.checker(health.Options{Timeout: timeout})
	if err := awaitHooksAmong(ctx, p, checker, p.plan.Removals); err != nil {
		return err
	}
	if err := deletion.SaveIntent(ctx); err != nil {
		return err
	}
	return r.journal.Stage(ctx, record.StageApply, func() (string, error) {
		if err := r.journal.Write(p.plan.Removals, func() error { return deleteObjects(ctx, r, p, deletion, timeout) }); err != nil {
			return "", err
		}
		return manifest.Count(len(p.plan.Removals), "object") + " deleted", nil
	})
}

func deleteObjects(ctx context.Context, r *run, p *proposal, deletion *release.Deletion, timeout time.Duration) error {
	writer, home := newWriter(r, p.release, timeout), changeset.Filter(p.plan.Removals, p.release.IsHome)
	if err := writer.Remove(ctx, slices.DeleteFunc(slices.Clone(p.plan.Removals), p.release.IsHome)); err != nil {
		return err
	}
	if left := deletion.Undecided(); len(left) > 0 {
		return fmt.Errorf("kz cannot tell whether it may delete %s, such as %s\n    next: fix what the notes above name, and run the command again",
			manifest.Count(len(left), "object"), left[0].Ref)
	}
	writer.Disown(ctx, p.plan.Orphaned)
	if err := deletion.DeleteRevisions(ctx); err != nil || len(home) == 0 {
		return err
	}
	// The lock goes with this namespace, so it is last and is not waited for.
	return writer.StartRemoval(ctx, home[0])
}
