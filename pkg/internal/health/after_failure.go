package health

import (
	"context"
	"errors"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/effective"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/rollout"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/settings"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// IsNotReady tells a verdict on a rollout from a failure to watch it. After a verdict, the Pods are known.
func IsNotReady(err error) bool { return errors.As(err, new(*rollout.Error)) }

// ConfigDuringRollout checks the config in the Pods that a failed or unfinished rollout has now. Unlike
// [Checker.Config] it does not need them to be Ready: a stale value may be the reason that they are not.
func (c *Checker) ConfigDuringRollout(ctx context.Context, running *Running, past Past) error {
	return c.Journal.Stage(ctx, record.StageConfig, func() (string, error) {
		result, err := effective.Check(ctx, c.Cluster, c.configInput(ctx, running, past))
		c.Journal.Set(func(rec *record.Record) { rec.Pods = result.Pods })
		c.Journal.Note(result.Notes...)
		c.Journal.NotCheckedf(record.StageConfig, "the config of Pods that the rollout has not started yet")
		return result.Summary, err
	})
}

// ProbesMayWrite reports whether [Checker.Probes] would send a probe that could change something.
func (c *Checker) ProbesMayWrite() bool {
	return slices.ContainsFunc(c.Settings.Probes, settings.Probe.MayWrite)
}

// ReadOnlyProbes is [Checker.Probes] for an app that is known not to be as declared. It sends only the probes that
// change nothing, and does not observe them over time.
func (c *Checker) ReadOnlyProbes(ctx context.Context, running *Running) error {
	careful := *c
	careful.Settings.Probes, careful.Settings.Observe = nil, 0
	for _, probe := range c.Settings.Probes {
		if probe.MayWrite() {
			c.Journal.NotCheckedf(record.StageProbes, "probe %s: it could write, and an earlier layer disagrees", probe.Name)
		} else {
			careful.Settings.Probes = append(careful.Settings.Probes, probe)
		}
	}
	if c.ProbesMayWrite() && len(careful.Settings.Probes) == 0 {
		c.Journal.Skip(record.StageProbes, "every probe could write")
		return nil
	}
	if c.Settings.Observe > 0 && len(careful.Settings.Probes) > 0 {
		c.Journal.NotCheckedf(record.StageProbes, "whether the probes keep passing for %s", c.Settings.Observe)
	}
	return careful.Probes(ctx, running)
}
