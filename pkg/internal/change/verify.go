package change

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/effective"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/health"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/journal"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/overlay"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/plan"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// VerifyOptions are the choices of verify.
type VerifyOptions struct {
	Target
	Checks health.Options
	Record journal.Options
	// Wait is how long to try again while a layer disagrees.
	Wait time.Duration
	// RestartStale is accepted so that verify can share ship's flags.
	RestartStale bool
}

var (
	verifyStages = []record.StageName{
		record.StageRender, record.StageDryRun, record.StageDiff, record.StageRollout, record.StageConfig, record.StageProbes,
	}
	compareOnly = plan.Options{ForceConflicts: true, CompareOnly: true}
)

// Verify finds the layers at which the cluster is not what the overlay says or, without an overlay, what the release
// last shipped. Its error is that of the first. It stores nothing in the cluster.
func Verify(ctx context.Context, env Env, options VerifyOptions) (*Report, error) {
	r, err := start(env, "verify", true, options.Record, verifyStages...)
	if err != nil {
		return nil, err
	}
	if err := r.dialFor(ctx, options.Target); err != nil {
		return r.finish(ctx, err)
	}
	o, faulty := overlayToVerify(ctx, r, options.Target)
	if faulty != nil && !canCompare(faulty) {
		return r.finish(ctx, faulty)
	} else if faulty != nil {
		options.Wait = 0 // Nothing in the cluster can fix the overlay.
	}
	err = untilAgreed(ctx, r, options, func(try *attempt) error { return verify(ctx, r, o, options, try) })
	if faulty != nil && err != nil && failedStage(err) == "" {
		r.journal.NotCheckedf(record.StageDryRun, "the cluster: %v", err)
	}
	return r.finish(ctx, cmp.Or(faulty, err))
}

// verify checks each layer once. o is nil for a release that is given by its name alone.
func verify(ctx context.Context, r *run, o *overlay.Overlay, options VerifyOptions, try *attempt) error {
	p, err := proposeToVerify(ctx, r, o, options)
	if err != nil {
		return err
	}
	drift := findDrift(ctx, r, p)
	if drift != nil && (!try.isLast || !errors.Is(drift, ErrDifferent)) {
		return drift
	}
	checker := newChecker(r, p, try.checks)
	running, notReady := checker.Await(ctx, liveTargets(r, p))
	if notReady != nil && (!try.isLast || !health.IsNotReady(notReady)) {
		return cmp.Or(drift, notReady)
	}
	var stale error
	if notReady == nil {
		stale = checker.Config(ctx, running, past(p), nil)
	} else {
		stale = checker.ConfigDuringRollout(ctx, running, past(p))
	}
	if errors.As(stale, new(*effective.Error)) {
		warnBeforeRestart(r, p, options.RestartStale)
	}
	switch first := cmp.Or(drift, notReady, stale); {
	case first == nil && p.overlay.Blocked() == nil:
		try.mayHaveWritten = checker.ProbesMayWrite()
		return checker.Probes(ctx, running)
	case try.isLast:
		return cmp.Or(first, checker.ReadOnlyProbes(ctx, running))
	default:
		return first
	}
}
