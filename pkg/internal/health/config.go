package health

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/effective"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/rollout"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

const (
	// maxRelapses is how often the wait for the rollout begins again, before Pods that keep failing end the run.
	maxRelapses = 3
	// previewTimeout is how long a preview waits for a rollout that is under way.
	previewTimeout = 3 * time.Second
)

// Past is what the config check knows of the time before this run.
type Past struct {
	// Objects are the objects that this run wrote, as they were before it.
	Objects []*unstructured.Unstructured
	// Pods, if set, returns the Pods of the newest earlier record.
	Pods func(context.Context) []record.Pod
}

// Restart rolls workloads. It returns all the targets again, as they are afterwards.
type Restart func(ctx context.Context, workloads []manifest.Ref) ([]rollout.Target, error)

// Config checks the config inside every Pod. If restart is not nil, it is given the workloads on stale config,
// and their new Pods are checked.
func (c *Checker) Config(ctx context.Context, running *Running, past Past, restart Restart) error {
	return c.Journal.Stage(ctx, record.StageConfig, func() (string, error) {
		result, err := c.checkConfig(ctx, running, past, restart != nil)
		if stale := result.Stale; restart != nil && len(stale) > 0 && errors.As(err, new(*effective.Error)) {
			if running.Targets, err = restart(ctx, stale); err != nil {
				return "", err
			}
			if err := c.await(ctx, running); err != nil {
				return "", err
			}
			result, err = c.checkConfig(ctx, running, past, false)
			result.Summary += ", after restarting " + manifest.Count(len(stale), "workload")
		}
		c.Journal.Note(result.Notes...)
		return result.Summary, err
	})
}

// Stale returns the workloads whose Pods hold stale config now, and that a restart would fix. It is for a preview,
// so it writes nothing, not even a debug container.
func (c *Checker) Stale(ctx context.Context, targets []rollout.Target, past Past) []manifest.Ref {
	running, options := &Running{Targets: targets}, c.rolloutOptions()
	options.Timeout, options.Progress = previewTimeout, nil
	running.Rollout, _ = rollout.Wait(ctx, c.Cluster, targets, options) // A workload that is not ready still has Pods.
	input := c.configInput(ctx, running, past)
	input.DebugImage, input.Timeout, input.WillRestart, input.Progress = "", 0, true, nil
	result, _ := effective.Check(ctx, c.Cluster, input) // Its error is the verdict, which the result has too.
	return result.Stale
}

// checkConfig checks the config, and then that the Pods are still up: one may have been Ready only for an instant,
// or have crashed on a file that changed meanwhile. That can pass by itself, so the wait for the rollout begins again.
func (c *Checker) checkConfig(ctx context.Context, running *Running, past Past, willRestart bool) (effective.Result, error) {
	for relapses := 0; ; relapses++ {
		input := c.configInput(ctx, running, past)
		input.WillRestart = willRestart
		result, verdict := effective.Check(ctx, c.Cluster, input)
		c.Journal.Set(func(rec *record.Record) { rec.Pods = result.Pods })

		pause := max(time.Until(running.Rollout.ConfirmAt), result.CrashShowsIn)
		err := rollout.Confirm(ctx, c.Cluster, running.Targets, running.Rollout.Pods, pause)
		if err == nil {
			return result, verdict
		}
		relapse, ok := errors.AsType[*rollout.Error](err)
		if !ok || relapses == maxRelapses {
			return effective.Result{}, blameRollout(err)
		}
		c.Journal.Warnf(record.StageRollout, "a Pod of %s was Ready and then was not, so kz waits for it again", relapse.Objects[0])
		if err := c.await(ctx, running); err != nil {
			return effective.Result{}, err
		}
	}
}

func (c *Checker) configInput(ctx context.Context, running *Running, past Past) effective.Input {
	input := effective.Input{
		Pods: running.Rollout.Pods, Live: running.objects(), Previous: past.Objects, Endpoints: c.Settings.Endpoints,
		DebugImage: c.Options.DebugImage, RequireObserved: c.Options.RequireObserved,
		Timeout: c.Options.Timeout, Secrets: c.Secrets, Progress: c.Journal.Progress.Counted,
	}
	if past.Pods != nil && len(input.Pods) > 0 {
		input.Earlier = past.Pods(ctx)
	}
	return input
}
