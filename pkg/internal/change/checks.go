package change

import (
	"context"
	"fmt"
	"path/filepath"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/probe"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/rollout"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// checks is the part of the chain that looks at what runs: rollout, config and probes.
type checks struct {
	*preview
	options CheckOptions
	// rolledOut is what the latest wait for the rollout found.
	rolledOut rollout.Result
}

// checkCommands refuses, before any write, a kz.yaml that would run programs unasked.
func (c *checks) checkCommands() error {
	for _, p := range c.overlay.Settings.Probes {
		if p.IsCommand() && !c.options.AllowCommands {
			return fmt.Errorf("%s: probe %q runs a command on this machine; if you trust it, add --allow-commands", p.Position, p.Name)
		}
	}
	return nil
}

// running returns the entries whose objects are on the server.
func (c *checks) running() []*changeset.Entry {
	return changeset.Filter(c.plan.Entries, func(entry *changeset.Entry) bool { return entry.Result != nil })
}

func (c *checks) live() []*unstructured.Unstructured {
	var objects []*unstructured.Unstructured
	for _, entry := range c.running() {
		objects = append(objects, entry.Result)
	}
	return objects
}

func (c *checks) targets() []rollout.Target {
	var targets []rollout.Target
	for _, entry := range c.running() {
		targets = append(targets, rollout.Target{Resource: entry.Resource, Object: entry.Result, Source: entry.Source})
	}
	return targets
}

func (c *checks) awaitRollout(ctx context.Context) error {
	return c.stage(ctx, record.StageRollout, func() (string, error) { return c.rollOut(ctx) })
}

func (c *checks) rollOut(ctx context.Context) (summary string, err error) {
	result, err := rollout.Wait(ctx, c.cluster, c.targets(), rollout.Options{
		Timeout: c.options.Timeout, Progress: c.Observer.Rollouts, Secrets: c.Secrets,
	})
	c.record.Rollouts, c.rolledOut = result.Rollouts, result
	c.note(result.Notes...)
	if err != nil {
		return "", err
	}
	if len(result.Rollouts) == 0 {
		return "nothing to wait for", nil
	}
	summary = fmt.Sprintf("%s ready, %s", manifest.Count(len(result.Rollouts), "object"), manifest.Count(len(result.Pods), "Pod"))
	// With probes, the Pods are observed while those run.
	if observe := c.overlay.Settings.Observe; observe > 0 && len(c.overlay.Settings.Probes) == 0 && len(result.Pods) > 0 {
		return summary + ", up for " + observe.String(), c.observe(ctx)
	}
	return summary, nil
}

func (c *checks) observe(ctx context.Context) error {
	c.Observer.Rollouts(rollout.Observing(c.rolledOut.Pods, c.overlay.Settings.Observe))
	return rollout.Observe(ctx, c.cluster, c.targets(), c.rolledOut.Pods, c.overlay.Settings.Observe)
}

func (c *checks) probe(ctx context.Context) error {
	settings := c.overlay.Settings
	if len(settings.Probes) == 0 {
		c.skip(record.StageProbes, "none in kz.yaml")
		return nil
	}
	return c.stage(ctx, record.StageProbes, func() (string, error) {
		group, ctx := errgroup.WithContext(ctx)
		if settings.Observe > 0 {
			group.Go(func() error { return c.observe(ctx) })
		}
		group.Go(func() (err error) {
			c.record.Probes, err = probe.Run(ctx, c.cluster, probe.Input{
				Probes: settings.Probes, Live: c.live(), Namespace: c.home.Namespace, Dir: filepath.Dir(settings.File),
				Timeout: c.options.Timeout, Observe: settings.Observe, Secrets: c.Secrets,
			})
			return err
		})
		if err := group.Wait(); err != nil {
			return "", err
		}
		return manifest.Count(len(settings.Probes), "probe") + " passed", nil
	})
}
