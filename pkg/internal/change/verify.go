package change

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/effective"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/health"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/journal"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/plan"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// VerifyOptions are the choices of verify.
type VerifyOptions struct {
	Target
	Checks health.Options
	// RestartStale is accepted so that verify can share ship's flags.
	RestartStale bool
}

// Verify looks for the first layer at which the cluster is not what the overlay says. It stores nothing.
func Verify(ctx context.Context, env Env, options VerifyOptions) (*Report, error) {
	r, err := start(env, "verify", true, journal.Options{},
		record.StageRender, record.StageDryRun, record.StageDiff, record.StageRollout, record.StageConfig, record.StageProbes)
	if err != nil {
		return nil, err
	}
	r.dial(ctx)
	return r.finish(ctx, verify(ctx, r, options))
}

func verify(ctx context.Context, r *run, options VerifyOptions) error {
	options.ImageOptions.Keep = true
	o, err := renderOverlay(ctx, r, options.Target)
	if err != nil {
		return err
	}
	if err := options.Checks.CheckCommands(o.Settings.Probes); err != nil {
		return err
	}
	p, err := propose(ctx, r, o, options.Target, plan.Options{ForceConflicts: true, CompareOnly: true}, false)
	if err != nil {
		return err
	}
	if err := findDrift(ctx, r, p); err != nil {
		return err
	}
	checker := newChecker(r, p, options.Checks)
	running, err := checker.Await(ctx, targets(p.plan.Entries))
	if err != nil {
		return err
	}
	if err := checker.Config(ctx, running, past(p), nil); err != nil {
		if options.RestartStale && errors.As(err, new(*effective.Error)) {
			err = fmt.Errorf("%w\n  verify restarts nothing; 'kubectl kz ship --restart-stale' does", err)
		}
		return err
	}
	return checker.Probes(ctx, running)
}

// findDrift compares the live objects with the overlay. What would stop a ship is no obstacle to that.
func findDrift(ctx context.Context, r *run, p *proposal) error {
	err := r.journal.Stage(ctx, record.StageDryRun, func() (summary string, err error) {
		if p.plan, err = p.planner.Make(ctx, p.live, p.release.Owned()); err != nil {
			return "", err
		}
		excuseFinishedJobs(r, p)
		if refused, ok := errors.AsType[*plan.RefusedError](recordPlan(r, p)); ok {
			if len(p.plan.Unread) > 0 {
				return "", refused
			}
			r.journal.NotCheckedf(record.StageDryRun, "the server would not dry-run everything, so kz compared some objects itself: %s", refused.Brief())
		}
		return manifest.Count(len(p.plan.Entries), "object") + " compared", nil
	})
	if err != nil {
		return err
	}
	return r.journal.Stage(ctx, record.StageDiff, func() (string, error) {
		if differs(p.entries()) {
			return tally(p.entries(), 0), ErrDifferent
		}
		return "the live objects are as rendered", nil
	})
}

// excuseFinishedJobs takes it as no drift that a Job has deleted itself, if it was shipped as it is now and passed.
func excuseFinishedJobs(r *run, p *proposal) {
	state := p.release.State()
	for _, entry := range p.plan.Entries {
		_, expires := manifest.MapAt(entry.Desired.Object, "spec")["ttlSecondsAfterFinished"]
		if entry.Is(manifest.Job) && expires && entry.Live == nil && state.Outcome == record.Succeeded && shippedAsIs(state.Owned, entry) {
			entry.Action, entry.Result = record.Unchanged, nil
			r.journal.NotCheckedf(record.StageRollout, "%s, which deleted itself after it had finished", entry.Ref)
		}
	}
}

func shippedAsIs(owned []manifest.Owned, entry *changeset.Entry) bool {
	return slices.ContainsFunc(owned, func(object manifest.Owned) bool {
		return object.Ref == entry.Ref && object.RenderDigest == manifest.Digest(entry.Desired)
	})
}
