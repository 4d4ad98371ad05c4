package change

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/health"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/order"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/rollout"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// saveIntent is the last step before the apply. A run that writes lets earlier hooks end, and takes a revision number.
func saveIntent(ctx context.Context, r *run, s *shipment, checker *health.Checker) error {
	p := s.change
	if !slices.ContainsFunc(p.entries(), func(entry *changeset.Entry) bool { return entry.Write }) {
		return s.revision.CheckUnchanged(ctx)
	}
	if err := awaitEarlierHooks(ctx, r, s, checker); err != nil {
		return err
	}
	return s.revision.SaveIntent(ctx)
}

// applyPhases writes the hooks that run first, and then the waves. Each is done before the next begins.
// The last wave is done when the whole release has rolled out.
func applyPhases(ctx context.Context, r *run, s *shipment, checker *health.Checker) (running *health.Running, err error) {
	phases := s.change.schedule.Main
	early, last := phases[:len(phases)-1], phases[len(phases)-1]
	for i, phase := range early {
		awaited := phase.Entries
		if !slices.ContainsFunc(phases[i:], hasPending) && !slices.ContainsFunc(awaited, isHook) {
			awaited = nil // Nothing waits for this wave but the rollout stage.
		}
		if err := r.journal.Phase(phase.Name, func() error { return runPhase(ctx, r, s, checker, phase, awaited) }); err != nil {
			warnOfStop(r, s.change, phase, failedStage(err))
			return nil, err
		}
	}
	err = r.journal.Phase(last.Name, func() error {
		rearmHooks(s.change, last)
		if err := applyPhase(ctx, r, s, last); err != nil {
			return err
		}
		s.revision.SaveApplied(ctx)
		if slices.ContainsFunc(last.Entries, isHook) {
			if err := awaitPhase(ctx, r, s, checker, last, last.Entries); err != nil {
				warnOfStop(r, s.change, last, failedStage(err))
				return err
			}
		}
		running, err = checker.Await(ctx, targets(s.change.plan.Entries))
		return err
	})
	return running, err
}

// runAfterHooks runs the hooks that come after the config check.
func runAfterHooks(ctx context.Context, r *run, s *shipment, checker *health.Checker) error {
	for _, phase := range s.change.schedule.After {
		if err := r.journal.Phase(phase.Name, func() error { return runPhase(ctx, r, s, checker, phase, phase.Entries) }); err != nil {
			warnOfStop(r, s.change, phase, failedStage(err))
			return err
		}
	}
	return nil
}

func hasPending(phase order.Phase) bool {
	return slices.ContainsFunc(phase.All(), (*changeset.Entry).Pending)
}

func runPhase(ctx context.Context, r *run, s *shipment, checker *health.Checker, phase order.Phase, awaited []*changeset.Entry) error {
	if rearmHooks(s.change, phase); hasPending(phase) {
		if err := applyPhase(ctx, r, s, phase); err != nil {
			return err
		}
	}
	return awaitPhase(ctx, r, s, checker, phase, awaited)
}

func awaitPhase(ctx context.Context, r *run, s *shipment, checker *health.Checker, phase order.Phase, entries []*changeset.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	hooks := changeset.Filter(entries, isHook)
	setHookStatus(r, s, hooks, record.StatusRunning)
	done, err := checker.AwaitPhase(ctx, phase.Name, targetsOf(entries), targetsOf(phase.Needs), past(s.change))
	if failure, ok := errors.AsType[*rollout.Error](err); ok {
		setHookStatus(r, s, among(hooks, failure.Objects), record.StatusFailed)
	}
	setHookStatus(r, s, among(hooks, done), record.StatusPassed)
	return err
}

func among(entries []*changeset.Entry, refs []manifest.Ref) []*changeset.Entry {
	return changeset.Filter(entries, func(entry *changeset.Entry) bool { return slices.Contains(refs, entry.Ref) })
}

// applyPhase is the apply stage, for one phase.
func applyPhase(ctx context.Context, r *run, s *shipment, phase order.Phase) error {
	p := s.change
	return r.journal.Stage(ctx, record.StageApply, func() (string, error) {
		if err := finishDryRun(ctx, r, s, prerequisitesOf(phase.All())); err != nil {
			return "", err
		}
		for _, entries := range [][]*changeset.Entry{phase.Needs, phase.Entries} {
			if err := applyEntries(ctx, r, s, entries); err != nil {
				return "", err
			}
		}
		setHookStatus(r, s, changeset.Filter(phase.Needs, isHook), record.StatusPassed)
		written := len(changeset.Filter(p.plan.Entries, func(entry *changeset.Entry) bool { return entry.Applied }))
		switch pending := len(changeset.Filter(p.plan.Entries, (*changeset.Entry).Pending)); {
		case written+pending == 0:
			return "nothing to write", nil
		case p.schedule.IsOrdered():
			return fmt.Sprintf("%s: %d of %s written", phase.Name, written, manifest.Count(written+pending, "object")), nil
		}
		return manifest.Count(written, "object") + " written", nil
	})
}

// warnOfStop says where a change stands that stopped between its phases.
func warnOfStop(r *run, p *proposal, failed order.Phase, stage record.StageName) {
	var config, others []string
	for _, entry := range p.plan.Entries {
		switch {
		case !entry.Applied || entry.Action == record.Unchanged:
		case entry.Is(manifest.ConfigMap, manifest.Secret):
			config = append(config, entry.Ref.String())
		default:
			others = append(others, entry.Ref.String())
		}
	}
	message := "stopped at " + failed.Name
	if unwritten := changeset.Filter(p.plan.Entries, (*changeset.Entry).Pending); len(unwritten) > 0 {
		message += "\nnot written: " + manifest.Some(changeset.Names(unwritten))
	}
	if len(config) > 0 {
		message += "\nconfig already written: " + strings.Join(config, ", ")
	}
	if len(others) > 0 {
		message += "\nalready written: " + manifest.Some(others)
	}
	r.journal.Warnf(stage, "%s", message)
}
