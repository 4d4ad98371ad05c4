package change

import (
	"context"
	"errors"
	"time"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/plan"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// ShipOptions are the choices of ship.
type ShipOptions struct {
	Target
	Guards plan.Options
	Checks CheckOptions
	Record RecordOptions
	DryRun bool
	NoGC   bool
	// Plan is the record of a dry-run, to which this run is held.
	Plan              string
	RollbackOnFailure bool
}

// CheckOptions say how to check what runs.
type CheckOptions struct {
	// Timeout bounds each stage that waits.
	Timeout                                      time.Duration
	RestartStale, RequireObserved, AllowCommands bool
	DebugImage                                   string
}

var allStages = []record.StageName{
	record.StageRender, record.StageDryRun, record.StageDiff, record.StageApply,
	record.StageRollout, record.StageConfig, record.StageProbes, record.StageCleanup,
}

// shipment is a run that takes a manifest through the whole chain.
type shipment struct {
	*checks
	options  ShipOptions
	approved *record.Record
	revision revision
}

// Ship takes an overlay through the whole chain, and stops at the first stage that fails.
// The report is nil only if the record could not be opened.
func Ship(ctx context.Context, env Env, options ShipOptions) (*Report, error) {
	approved, planErr := readPlan(options.Plan) // First, as the new record may take the plan's place.
	s, err := env.beginShipment(ctx, "ship", options)
	if err != nil {
		return nil, err
	}
	s.approved = approved
	if err = planErr; err == nil {
		err = s.render(ctx, options.OverlayOptions)
	}
	if err != nil {
		return s.finish(ctx, err)
	}
	report, err := s.deliver(ctx)
	if err != nil && options.RollbackOnFailure {
		return s.rollBackFailure(ctx, err)
	}
	return report, err
}

func (e Env) beginShipment(ctx context.Context, command string, options ShipOptions) (*shipment, error) {
	r, err := e.begin(command, options.DryRun, options.Record, allStages...)
	if err != nil {
		return nil, err
	}
	r.dial(ctx)
	return &shipment{checks: &checks{preview: newPreview(r), options: options.Checks}, options: options}, nil
}

// deliver runs every stage after the render, and ends the run.
func (s *shipment) deliver(ctx context.Context) (*Report, error) {
	locked, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	s.abort = abort

	err := s.prepare(locked)
	if err == nil && !s.options.DryRun {
		err = inOrder(locked, s.confirm, s.claimWithinQuota, s.apply, s.awaitRollout, s.ensureConfig, s.probe, s.cleanUp)
	}
	if err != nil && !s.revision.begun && s.stageNamed(record.StageApply).Status != record.StatusPassed {
		s.record.Release.Revision = 0 // The one in the cluster is not this run's manifest.
	}
	err = s.conclude(ctx, err)
	s.close(locked)
	return s.report(err)
}

// prepare runs the stages that write nothing, and shows what they found.
func (s *shipment) prepare(ctx context.Context) error {
	if err := s.checkCommands(); err != nil && !s.options.DryRun {
		return err
	}
	live, err := s.read(ctx, s.options.Target, s.options.Guards, !s.options.DryRun)
	if err != nil {
		return err
	}
	if err := s.dryRun(ctx, live); err != nil {
		return err
	}
	if s.options.DryRun {
		s.noteUnjudged()
	}
	if err := s.diff(ctx, func() error { return errors.Join(s.holdToPlan(ctx), s.guardEmptyRender()) }); err != nil {
		return err
	}
	s.Observer.Planned(s.redacted())
	return nil
}

// guardEmptyRender stops a slip, such as an emptied resources list, from pruning a whole release.
func (s *shipment) guardEmptyRender() error {
	if !s.isEmptyUnconfirmed() || len(s.plan.Removals) == 0 || s.options.DryRun {
		return nil
	}
	return errors.New("the overlay renders nothing, so pruning would delete the whole release; " +
		"if that is meant, use 'kubectl kz delete', or confirm it with --yes")
}

func (s *shipment) isEmptyUnconfirmed() bool {
	return len(s.plan.Entries) == 0 && !s.Confirmed && s.Confirm == nil
}

func inOrder(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}
