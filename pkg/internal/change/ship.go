package change

import (
	"context"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/health"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/journal"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/plan"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// ShipOptions are the choices of ship.
type ShipOptions struct {
	Target
	Guards                     plan.Options
	Checks                     health.Options
	Record                     journal.Options
	DryRun, NoGC, RestartStale bool
	// Plan is the record of a dry-run, to which this run is held.
	Plan              string
	RollbackOnFailure bool
}

var shipStages = []record.StageName{
	record.StageRender, record.StageDryRun, record.StageDiff, record.StageApply,
	record.StageRollout, record.StageConfig, record.StageProbes, record.StageCleanup,
}

// Ship takes an overlay through the whole chain, and stops at the first stage that fails.
// The report is nil only if the record could not be opened.
func Ship(ctx context.Context, env Env, options ShipOptions) (*Report, error) {
	r, s, err := openShip(ctx, env, options)
	if r == nil {
		return nil, err
	}
	if err != nil || options.DryRun {
		return finishUnshipped(ctx, r, err)
	}
	if err := r.confirm(ctx); err != nil {
		return finishUnshipped(ctx, r, err)
	}
	return completeShip(ctx, r, s)
}

// openShip runs the stages that come before the confirmation. The run is nil only if the record could not be opened.
func openShip(ctx context.Context, env Env, options ShipOptions) (*run, *shipment, error) {
	if err := options.ImageOptions.checkNotOverwritten(options.Record.File); err != nil {
		return nil, nil, err
	}
	approved, planErr := readPlan(options.Plan) // First, as the new record may take the plan's place.
	r, err := start(env, "ship", options.DryRun, options.Record, shipStages...)
	if err != nil {
		return nil, nil, err
	}
	if planErr != nil {
		return r, nil, planErr
	}
	if err := r.dialFor(ctx, options.Target); err != nil {
		return r, nil, err
	}
	o, err := renderOverlay(ctx, r, options.Target)
	if err != nil {
		return r, nil, err
	}
	s, err := prepareShip(ctx, r, o, options, approved)
	return r, s, err
}

// completeShip delivers a confirmed shipment, takes it back if it fails and that is wanted, and ends the run.
func completeShip(ctx context.Context, r *run, s *shipment) (*Report, error) {
	err := closeShipment(ctx, r, s, deliver(ctx, r, s))
	if s.options.RollbackOnFailure && warrantsRollback(err) && s.revision.IsCurrent() {
		rollBackFailure(ctx, r, s, failedStage(err))
	}
	return r.report(err)
}

// deliver runs the stages that come after the confirmation.
func deliver(ctx context.Context, r *run, s *shipment) error {
	ctx = s.change.release.WhileLocked(ctx)
	checker, listed := newChecker(r, s.change, s.options.Checks), listGenerated(ctx, r, s)
	if err := lockAndApplyPrerequisites(ctx, r, s); err != nil {
		return err
	}
	if err := saveIntent(ctx, r, s, checker); err != nil {
		return err
	}
	if err := applyAndCheck(ctx, r, s, checker); err != nil {
		return err
	}
	return pruneAndCollect(ctx, r, s, checker, listed)
}

func applyAndCheck(ctx context.Context, r *run, s *shipment, checker *health.Checker) error {
	defer deleteFinishedHooks(ctx, r, s, checker)
	running, err := applyPhases(ctx, r, s, checker)
	if err != nil {
		return err
	}
	if err := checker.Config(ctx, running, past(s.change), restartStale(r, s)); err != nil {
		return err
	}
	if err := runAfterHooks(ctx, r, s, checker); err != nil {
		return err
	}
	return checker.Probes(ctx, running)
}

// closeShipment leaves the record and the state in the cluster, and frees the lock. It returns the command's error.
func closeShipment(ctx context.Context, r *run, s *shipment, err error) error {
	if err != nil && !s.revision.IsCurrent() {
		clearRevision(r)
	}
	outcome, err := r.conclude(ctx, err)
	s.revision.SaveAndUnlock(ctx, outcome)
	return err
}

// finishUnshipped ends a ship or a rollback that has written nothing.
func finishUnshipped(ctx context.Context, r *run, err error) (*Report, error) {
	if err != nil {
		clearRevision(r)
	}
	return r.finish(ctx, err)
}

// clearRevision is for a run whose manifest is not the one in the cluster.
func clearRevision(r *run) { r.journal.Set(func(rec *record.Record) { rec.Release.Revision = 0 }) }
