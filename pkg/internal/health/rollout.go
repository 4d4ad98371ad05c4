package health

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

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
		running.Rollout, err = c.wait(ctx, running.Targets, nil)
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

// wait remembers how Jobs ended, since one may delete itself before the next wait of the run.
func (c *Checker) wait(ctx context.Context, targets, beside []rollout.Target) (rollout.Result, error) {
	targets, options := slices.Clone(targets), c.rolloutOptions()
	for i, target := range targets {
		targets[i].Object = cmp.Or(c.ended[target.Object.GetUID()], target.Object)
	}
	options.Beside = beside
	result, err := rollout.Wait(ctx, c.Cluster, targets, options)
	if c.ended == nil {
		c.ended = map[types.UID]*unstructured.Unstructured{}
	}
	for _, object := range result.Ended {
		c.ended[object.GetUID()] = object
	}
	return result, err
}

func (c *Checker) rolloutOptions() rollout.Options {
	return rollout.Options{Timeout: c.Options.Timeout, Health: c.Settings.Health, Progress: c.Journal.Progress.Rollouts, Secrets: c.Secrets}
}

func (c *Checker) observe(ctx context.Context, running *Running) error {
	c.Journal.Progress.Rollouts(rollout.Observing(running.Rollout.Pods, c.Settings.Observe))
	return rollout.Observe(ctx, c.Cluster, running.Targets, running.Rollout.Pods, c.Settings.Observe)
}
