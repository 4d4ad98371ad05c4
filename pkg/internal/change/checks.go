package change

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/effective"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/probe"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/rollout"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/store"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// checks is the part of the chain that looks at what runs: rollout, config and probes.
type checks struct {
	*preview
	options CheckOptions
	pods    []manifest.WorkloadPod
}

// checkCommands refuses, before any write, a kz.yaml that would run programs unasked.
func (c *checks) checkCommands() error {
	for _, p := range c.overlay.Settings.Probes {
		if len(p.Command) > 0 && !c.options.AllowCommands {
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
	c.record.Rollouts, c.pods = result.Rollouts, result.Pods
	c.note(result.Notes...)
	if err != nil {
		return "", err
	}
	if len(result.Rollouts) == 0 {
		return "nothing to wait for", nil
	}
	summary = fmt.Sprintf("%s ready, %s", manifest.Count(len(result.Rollouts), "object"), manifest.Count(len(result.Pods), "Pod"))
	// With probes, the Pods are observed while those run.
	if observe := c.overlay.Settings.Observe; observe > 0 && len(c.overlay.Settings.Probes) == 0 && len(c.pods) > 0 {
		return summary + ", up for " + observe.String(), c.observe(ctx)
	}
	return summary, nil
}

func (c *checks) observe(ctx context.Context) error {
	c.Observer.Rollouts(rollout.Observing(c.pods, c.overlay.Settings.Observe))
	return rollout.Observe(ctx, c.cluster, c.targets(), c.pods, c.overlay.Settings.Observe)
}

func (c *checks) checkConfig(ctx context.Context, willRestart bool) (effective.Result, error) {
	input := effective.Input{
		Pods: c.pods, Live: c.live(), Earlier: c.earlierPods(ctx), Endpoints: c.overlay.Settings.Endpoints,
		DebugImage: c.options.DebugImage, RequireObserved: c.options.RequireObserved, WillRestart: willRestart,
		Timeout: c.options.Timeout, Secrets: c.Secrets, Progress: c.Observer.Counted,
	}
	for _, entry := range c.plan.Entries {
		if entry.Applied && entry.Live != nil {
			input.Previous = append(input.Previous, entry.Live)
		}
	}
	result, err := effective.Check(ctx, c.cluster, input)
	c.record.Pods = result.Pods
	return result, err
}

// earlierPods returns the Pods of the newest stored record that lists any. Without them, the check knows less.
func (c *checks) earlierPods(ctx context.Context) []record.Pod {
	if len(c.pods) == 0 || c.lastRecord == "" {
		return nil
	}
	if last, err := store.Find(ctx, c.cluster, c.home.Namespace, c.lastRecord); err == nil && len(last.Record.Pods) > 0 {
		return last.Record.Pods
	}
	history, _ := c.home.History(ctx)
	for _, stored := range slices.Backward(history) {
		if len(stored.Record.Pods) > 0 {
			return stored.Record.Pods
		}
	}
	return nil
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
			group.Go(func() error { return inStage(record.StageRollout, c.observe(ctx)) })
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

// ensureConfig checks the config and, if asked to, restarts the workloads on stale config and checks again.
func (s *shipment) ensureConfig(ctx context.Context) error {
	restart := s.options.Checks.RestartStale || s.overlay.Settings.RestartStale
	return s.stage(ctx, record.StageConfig, func() (string, error) {
		result, err := s.checkConfig(ctx, restart)
		if restart && len(result.Stale) > 0 && errors.As(err, new(*effective.Error)) {
			if err := s.restart(ctx, result.Stale); err != nil {
				return "", err
			}
			restarted := len(result.Stale)
			result, err = s.checkConfig(ctx, false)
			result.Summary += ", after restarting " + manifest.Count(restarted, "workload")
		}
		s.note(result.Notes...)
		return result.Summary, err
	})
}

func (s *shipment) restart(ctx context.Context, workloads []manifest.Ref) error {
	if err := s.recordIntent(ctx); err != nil {
		return err
	}
	restarted, err := effective.Restart(ctx, s.cluster, workloads, s.live())
	for _, workload := range restarted {
		ref := manifest.RefOf(workload)
		i := slices.IndexFunc(s.plan.Entries, func(entry *changeset.Entry) bool { return entry.Ref == ref })
		entry, object := s.plan.Entries[i], &s.record.Objects[i]
		object.Changes = append(object.Changes, changeset.Changes(entry.Result, workload)...)
		object.Risks = append(object.Risks, "restart: replaces its Pods, which held stale config")
		if entry.Result, entry.Applied = workload, true; object.Action == record.Unchanged {
			object.Action = record.Update
		}
	}
	if s.recordWrites(nil); err == nil {
		err = s.save()
	}
	if err != nil {
		return err
	}
	_, err = s.rollOut(ctx)
	return inStage(record.StageRollout, err)
}
