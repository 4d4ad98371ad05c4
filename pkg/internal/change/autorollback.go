package change

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/journal"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/lock"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/release"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/store"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// warrantsRollback reports whether a ship failed on the change itself, after it had begun to apply.
// What stops kz itself says nothing about the change: a signal, a lost lock or connection, a record that cannot be written.
func warrantsRollback(err error) bool {
	undoable := []record.StageName{record.StageApply, record.StageRollout, record.StageConfig, record.StageProbes}
	return slices.Contains(undoable, failedStage(err)) && ExitCode(err) != exitUsage &&
		!errors.Is(err, lock.ErrLost) && !errors.As(err, new(*journal.SaveError))
}

// rollBackFailure returns to the last good revision, as a run of its own. The failed ship's record then says how that went.
func rollBackFailure(ctx context.Context, r *run, failed *shipment, stage record.StageName) {
	rel := failed.change.release
	switch state := rel.State(); {
	case rel.LostLock():
		r.journal.Warnf(stage, "not rolled back, because the release's lock was lost")
	case state.LastGood == 0:
		r.journal.Warnf(stage, "not rolled back, because no revision of the release has succeeded yet")
	case state.LastGood == state.Revision:
		r.journal.Warnf(stage, "not rolled back, because the release is at its last good revision, %d", state.LastGood)
	default:
		r.journal.Progress.Note(record.Note{Message: fmt.Sprintf("%s failed; rolling back to revision %d", stage, state.LastGood)})
		if report, err := rollBackToLastGood(ctx, r, failed); err != nil {
			r.journal.Warnf(stage, "the rollback to revision %d failed too: %v", state.LastGood, err)
		} else {
			r.journal.Set(func(rec *record.Record) { rec.Release.UndoneBy = report.Record.ID })
			r.journal.Warnf(stage, "rolled back to revision %d", state.LastGood)
		}
	}
	rel.SaveRecordAgain(ctx)
}

func rollBackToLastGood(ctx context.Context, failedRun *run, failed *shipment) (*Report, error) {
	env, before := failedRun.env, failed.change.release
	env.Confirmed = true
	options := RollbackOptions{ShipOptions: failed.options, To: before.State().LastGood, keepReason: reasonNotToUndo(failed.change.plan.Entries)}
	options.Guards.AllowDataLoss = false // That was said of this ship's deletions, not of a rollback's.
	options.Record.File, options.Record.Message = "", "Automatic, after the failure of "+failedRun.journal.ID()

	r, err := start(env, "rollback", false, options.Record, shipStages...)
	if err != nil {
		return nil, err
	}
	r.dial(ctx)
	if err := r.connect(); err != nil {
		return r.finish(ctx, err)
	}
	rel, err := release.OpenIn(ctx, r.cluster, before.Namespace, before.Name, r.journal)
	// The lock was free in between.
	if err == nil && rel.State().RecordID != before.State().RecordID {
		err = store.ErrStateChanged
	}
	if err != nil {
		return finishUnshipped(ctx, r, err)
	}
	return rollBack(ctx, r, rel, failed.change.overlay.Settings, options)
}

// reasonNotToUndo says why an automatic rollback leaves an object alone. Nobody reads its diff, so it deletes only what
// the failed ship created, and nothing that holds data.
func reasonNotToUndo(shipped []*changeset.Entry) func(*changeset.Entry) string {
	created, hooks := map[manifest.Ref]bool{}, map[manifest.Ref]bool{}
	for _, entry := range shipped {
		created[entry.Ref], hooks[entry.Ref] = entry.Live == nil, entry.Hook
	}
	return func(entry *changeset.Entry) string {
		if hooks[entry.Ref] {
			return "it is a hook, and its log may say what went wrong"
		}
		if !created[entry.Ref] {
			return "the failed ship did not create it"
		}
		if loss := changeset.DataLoss(entry.Live); loss != "" {
			return "deleting it would destroy " + loss
		}
		return ""
	}
}
