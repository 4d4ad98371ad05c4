package change

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/effective"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/rollout"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/store"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// How often the wait for the rollout begins again, before Pods that keep falling over end the run.
const maxRelapses = 3

// checkConfig checks the config, and then that the Pods are still up: one may have been Ready only for an instant,
// or have crashed on a file that changed meanwhile. That can mend itself, so the wait for the rollout begins again.
func (c *checks) checkConfig(ctx context.Context, willRestart bool) (effective.Result, error) {
	for relapses := 0; ; relapses++ {
		result, verdict := c.compareConfig(ctx, willRestart)
		pause := max(time.Until(c.rolledOut.ConfirmAt), result.CrashShowsIn)
		err := rollout.Confirm(ctx, c.cluster, c.targets(), c.rolledOut.Pods, pause)
		if err == nil {
			return result, verdict
		}
		relapse, ok := errors.AsType[*rollout.Error](err)
		if !ok || relapses == maxRelapses {
			return effective.Result{}, err
		}
		c.warnf(record.StageRollout, "a Pod of %s was Ready and then was not, so kz waits for it again", relapse.Objects[0])
		if err := c.awaitRollout(ctx); err != nil {
			return effective.Result{}, err
		}
	}
}

func (c *checks) compareConfig(ctx context.Context, willRestart bool) (effective.Result, error) {
	input := effective.Input{
		Pods: c.rolledOut.Pods, Live: c.live(), Earlier: c.earlierPods(ctx), Endpoints: c.overlay.Settings.Endpoints,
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
	if len(c.rolledOut.Pods) == 0 || c.lastRecord == "" {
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
	return s.awaitRollout(ctx)
}
