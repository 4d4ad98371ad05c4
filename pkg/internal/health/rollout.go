package health

import (
	"context"
	"fmt"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/rollout"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Await waits until every target has rolled out.
func (c *Checker) Await(ctx context.Context, targets []rollout.Target) (*Running, error) {
	running := &Running{Targets: targets}
	return running, c.await(ctx, running)
}

func (c *Checker) await(ctx context.Context, running *Running) error {
	return c.Journal.Stage(ctx, record.StageRollout, func() (summary string, err error) {
		running.Rollout, err = rollout.Wait(ctx, c.Cluster, running.Targets, c.rolloutOptions())
		rollouts, pods := running.Rollout.Rollouts, running.Rollout.Pods
		c.Journal.Set(func(rec *record.Record) { rec.Rollouts = rollouts })
		c.Journal.Note(running.Rollout.Notes...)
		if err != nil {
			return "", err
		}
		if len(rollouts) == 0 {
			return "nothing to wait for", nil
		}
		summary = fmt.Sprintf("%s ready, %s", manifest.Count(len(rollouts), "object"), manifest.Count(len(pods), "Pod"))
		// With probes, the Pods are observed while those run.
		if c.Settings.Observe > 0 && len(c.Settings.Probes) == 0 && len(pods) > 0 {
			return summary + ", up for " + c.Settings.Observe.String(), c.observe(ctx, running)
		}
		return summary, nil
	})
}

func (c *Checker) rolloutOptions() rollout.Options {
	return rollout.Options{Timeout: c.Options.Timeout, Health: c.Settings.Health, Progress: c.Journal.Progress.Rollouts, Secrets: c.Secrets}
}

func (c *Checker) observe(ctx context.Context, running *Running) error {
	c.Journal.Progress.Rollouts(rollout.Observing(running.Rollout.Pods, c.Settings.Observe))
	return rollout.Observe(ctx, c.Cluster, running.Targets, running.Rollout.Pods, c.Settings.Observe)
}
