package change

import (
	"context"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/health"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/journal"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/order"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/rollout"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// awaitEarlierHooks lets a hook that an earlier run started come to its end, even one that has a new name by now.
// So no two runs of a migration overlap. A rollback does not wait: a hook that hangs is a reason for one.
func awaitEarlierHooks(ctx context.Context, r *run, s *shipment, checker *health.Checker) error {
	p := s.change
	if p.isRollback {
		return nil
	}
	refs := listedHooks(p.release.Owned())
	for _, h := range p.hooks {
		if h.entry.Live != nil && !slices.Contains(refs, h.entry.Ref) {
			refs = append(refs, h.entry.Ref)
		}
	}
	stuck, err := checker.AwaitEnd(ctx, refs)
	if err == nil && slices.ContainsFunc(p.hooks, func(h *hook) bool { return h.runs && isTask(h.entry) }) {
		err = deleteStuckHooks(ctx, r, s, stuck)
	}
	return journal.Blame(record.StageRollout, err)
}

// deleteStuckHooks replaces, before the first write, the hooks that an earlier run left unable to start.
// This change may bring what one lacks, and it would then run beside its successor.
func deleteStuckHooks(ctx context.Context, r *run, s *shipment, stuck []rollout.Target) error {
	p := s.change
	var due []*changeset.Entry
	for _, target := range stuck {
		entry := &changeset.Entry{Ref: manifest.RefOf(target.Object), Resource: target.Resource, Live: target.Object, Action: record.Prune, Write: true}
		stays := slices.ContainsFunc(p.hooks, func(h *hook) bool { return h.entry.Ref == entry.Ref && !h.entry.Recreate })
		if stays || !mayDelete(entry) || !slices.Equal(manifest.Releases(entry.Live), []string{p.release.Name}) {
			r.journal.Warnf(record.StageRollout, "the hook %s of an earlier run has not ended, and may still start", entry.Ref)
			continue
		}
		r.journal.Warnf(record.StageRollout, "the hook %s of an earlier run has not ended and is not running, so kz deletes it before it can start", entry.Ref)
		due = append(due, entry)
	}
	return newWriter(r, p.release, s.options.Checks.Timeout).Remove(ctx, due)
}

// awaitHooksAmong keeps a deletion from cutting a hook short.
func awaitHooksAmong(ctx context.Context, p *proposal, checker *health.Checker, removals []*changeset.Entry) error {
	_, err := checker.AwaitEnd(ctx, slices.DeleteFunc(listedHooks(p.release.Owned()), func(ref manifest.Ref) bool {
		return len(among(removals, []manifest.Ref{ref})) == 0
	}))
	return err
}

func listedHooks(owned []manifest.Owned) []manifest.Ref {
	var refs []manifest.Ref
	for _, object := range owned {
		if object.HookDigest != "" {
			refs = append(refs, object.Ref)
		}
	}
	return refs
}

func setHookStatus(r *run, s *shipment, entries []*changeset.Entry, status record.StageStatus) {
	for _, h := range s.change.hooks {
		if slices.Contains(entries, h.entry) {
			h.status = status
			r.journal.SetHook(h.entry.Ref, func(hook *record.Hook) { hook.Status = status })
		}
	}
}

// rearmHooks makes the hooks of a phase pending again that have run in an earlier one too.
func rearmHooks(p *proposal, phase order.Phase) {
	for _, h := range p.hooks {
		if entry := h.entry; h.status == record.StatusPassed && entry.Recreate && slices.Contains(phase.Entries, entry) {
			entry.Live, entry.Action, entry.Applied = entry.Result, record.Replace, false
		}
	}
}

// deleteFinishedHooks follows the delete policies. It comes last, since a later hook may use an earlier one's
// ServiceAccount or config. A hook that stays is no harm, so a failure only warns.
func deleteFinishedHooks(ctx context.Context, r *run, s *shipment, checker *health.Checker) {
	var due, started []*changeset.Entry
	for _, h := range s.change.hooks {
		if h.status == record.StatusRunning || h.status == record.StatusFailed {
			started = append(started, h.entry)
		}
		if h.entry.Recreate && (h.status == record.StatusPassed && h.marks.DeleteOnSuccess || h.status == record.StatusFailed && h.marks.DeleteOnFailure) {
			due = append(due, &changeset.Entry{Ref: h.entry.Ref, Resource: h.entry.Resource, Live: h.entry.Result, Action: record.Prune, Write: true})
		}
	}
	// A hook that timed out is still running, and may need the others.
	if len(due) == 0 || ctx.Err() != nil || checker.AnyRunning(ctx, targetsOf(started)) {
		return
	}
	if err := newWriter(r, s.change.release, s.options.Checks.Timeout).Remove(ctx, due); err != nil {
		r.journal.Warnf(record.StageCleanup, "a hook's delete policy could not be followed: %v", err)
	}
	for _, entry := range due {
		r.journal.SetHook(entry.Ref, func(hook *record.Hook) { hook.Deleted = entry.Applied })
	}
}
