package change

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/store"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// rollBackFailure returns to the last good revision after a ship that failed once it had begun to apply.
// The ship's record then says how that went.
func (s *shipment) rollBackFailure(ctx context.Context, failure error) (*Report, error) {
	undoable := []record.StageName{record.StageApply, record.StageRollout, record.StageConfig, record.StageProbes}
	switch rec := s.record; {
	case rec.Outcome != record.Failed || !slices.Contains(undoable, rec.FailedStage):
		return s.report(failure)
	case s.state.LastGood == 0:
		s.warnf(rec.FailedStage, "not rolled back, as no revision of the release has succeeded yet")
	case s.state.LastGood == s.state.Revision:
		s.warnf(rec.FailedStage, "not rolled back, as the release is at its last good revision, %d", s.state.LastGood)
	default:
		s.Observer.Note(record.Note{Message: fmt.Sprintf("%s failed; rolling back to revision %d", rec.FailedStage, s.state.LastGood)})
		if report, err := s.returnToLastGood(ctx); err != nil {
			s.warnf(rec.FailedStage, "the rollback to revision %d failed too: %v", s.state.LastGood, err)
		} else {
			rec.Release.UndoneBy = report.Record.ID
			s.warnf(rec.FailedStage, "rolled back to revision %d", s.state.LastGood)
		}
	}
	if s.stored {
		closingCtx, cancel := closing(ctx)
		defer cancel()
		s.storeRecord(closingCtx)
	}
	return s.report(failure)
}

func (s *shipment) returnToLastGood(ctx context.Context) (*Report, error) {
	env, options := s.Env, s.options
	env.Confirmed = true
	options.Guards.AllowDataLoss = false // That was said of this ship's deletions, not of a rollback's.
	options.Record.File, options.Record.Message = "", "Automatic, after the failure of "+s.record.ID
	next, err := env.beginShipment(ctx, "rollback", options)
	if err != nil {
		return nil, err
	}
	next.home, next.lastRecord = s.home, s.state.RecordID
	next.record.Release = record.Release{Name: s.home.Name, Namespace: s.home.Namespace, Revision: s.state.Revision}
	if err = next.connect(); err == nil {
		next.state, err = s.home.State(ctx)
	}
	// The lock was free in between.
	if err == nil && next.state.RecordID != s.state.RecordID {
		err = store.ErrStateChanged
	}
	if err != nil {
		return next.finish(ctx, err)
	}
	return (&reversal{shipment: next, to: s.state.LastGood}).run(ctx)
}
