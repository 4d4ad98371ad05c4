package change

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/plan"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// VerifyOptions are the choices of verify.
type VerifyOptions struct {
	Target
	Checks CheckOptions
}

// Verify looks for the first layer at which the cluster is not what the overlay says. It stores nothing.
func Verify(ctx context.Context, env Env, options VerifyOptions) (*Report, error) {
	r, err := env.begin("verify", true, RecordOptions{},
		record.StageRender, record.StageDryRun, record.StageDiff, record.StageRollout, record.StageConfig, record.StageProbes)
	if err != nil {
		return nil, err
	}
	r.dial(ctx)
	c := &checks{preview: newPreview(r), options: options.Checks}
	if err = c.render(ctx, options.OverlayOptions); err == nil {
		err = c.checkCommands()
	}
	if err == nil {
		err = c.findDrift(ctx, options.Target)
	}
	if err == nil {
		err = inOrder(ctx, c.awaitRollout, c.verifyConfig, c.probe)
	}
	return r.finish(ctx, err)
}

// findDrift compares the live objects with the overlay. What would stop a ship is no obstacle to that.
func (c *checks) findDrift(ctx context.Context, target Target) error {
	live, err := c.read(ctx, target, plan.Options{ForceConflicts: true, CompareOnly: true}, false)
	if err != nil {
		return err
	}
	err = c.stage(ctx, record.StageDryRun, func() (summary string, err error) {
		if c.plan, err = c.planner.Make(ctx, live, c.state.Owned); err != nil {
			return "", err
		}
		c.note(c.plan.Notes...)
		c.excuseFinishedJobs()
		c.describe()
		if refused, ok := errors.AsType[*plan.RefusedError](c.plan.Err()); ok {
			if len(c.plan.Unread) > 0 {
				return "", refused
			}
			c.notCheckedf(record.StageDryRun, "the server would not dry-run everything, so kz compared some objects itself: %s", refused.Brief())
		}
		return manifest.Count(len(c.plan.Entries), "object") + " compared", nil
	})
	if err != nil {
		return err
	}
	return c.stage(ctx, record.StageDiff, func() (string, error) {
		if differs(c.record.Objects) {
			return tally(c.record.Objects), ErrDifferent
		}
		return "the live objects are as rendered", nil
	})
}

// excuseFinishedJobs takes it as no drift that a Job has deleted itself, if it was shipped as it is now and passed.
func (c *checks) excuseFinishedJobs() {
	for _, entry := range c.plan.Entries {
		_, expires := manifest.MapAt(entry.Desired.Object, "spec")["ttlSecondsAfterFinished"]
		if entry.Is(manifest.Job) && expires && entry.Live == nil && c.state.Outcome == record.Succeeded && c.shippedAsIs(entry) {
			entry.Action, entry.Result = record.Unchanged, nil
			c.notCheckedf(record.StageRollout, "%s, which deleted itself after it had finished", entry.Ref)
		}
	}
}

func (c *checks) shippedAsIs(entry *changeset.Entry) bool {
	return slices.ContainsFunc(c.state.Owned, func(owned manifest.Owned) bool {
		return owned.Ref == entry.Ref && owned.RenderDigest == manifest.Digest(entry.Desired)
	})
}

func (c *checks) verifyConfig(ctx context.Context) error {
	return c.stage(ctx, record.StageConfig, func() (string, error) {
		result, err := c.checkConfig(ctx, false)
		c.note(result.Notes...)
		if err != nil && c.options.RestartStale {
			err = fmt.Errorf("%w\n  verify restarts nothing; 'kubectl kz ship --restart-stale' does", err)
		}
		return result.Summary, err
	})
}
