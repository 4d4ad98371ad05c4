package change

import (
	"context"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/health"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/journal"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// awaitEarlierHooks lets a hook that an earlier run started come to its end, even one that has a new name by now.
// So no two runs of a migration overlap. A rollback does not wait: a hook that hangs is a reason for one.
func awaitEarlierHooks(ctx context.Context, p *proposal, checker *health.Checker) error {
	if p.isRollback {
		return nil
	}
	refs := listedHooks(p.release.Owned())
	for _, h := range p.hooks {
		if h.entry.Live != nil && !slices.Contains(refs, h.entry.Ref) {
			refs = append(refs, h.entry.Ref)
		}
	}
	return journal.Blame(record.StageRollout, checker.AwaitEnd(ctx, refs))
}

// awaitHooksAmong keeps a deletion from cutting a hook short.
func awaitHooksAmong(ctx context.Context, p *proposal, checker *health.Checker, removals []*changeset.Entry) error {
	return checker.AwaitEnd(ctx, slices.DeleteFunc(listedHooks(p.release.Owned()), func(ref manifest.Ref) bool {
		return len(among(removals, []manifest.Ref{ref})) == 0
	}))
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
