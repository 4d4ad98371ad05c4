package change

import (
	"context"
	"slices"
	"time"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/health"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

const (
	firstRetryPause, maxRetryPause = time.Second, 8 * time.Second
	// minStageTimeout gives the last attempt time to read the cluster.
	minStageTimeout = 5 * time.Second
)

// attempt is one pass of verify over the layers.
type attempt struct {
	// isLast is true for the attempt that reports every layer. An earlier one stops at the first that disagrees:
	// it need not enter Pods that are about to be replaced.
	isLast bool
	checks health.Options
	// mayHaveWritten is set once a probe that could write has been sent. Such a probe is never sent twice.
	mayHaveWritten bool
}

// untilAgreed repeats a check until it passes or --wait is over. The record holds only the last attempt.
func untilAgreed(ctx context.Context, r *run, options VerifyOptions, check func(*attempt) error) error {
	deadline, rewind := time.Now().Add(options.Wait), r.journal.Checkpoint()
	for pause := firstRetryPause; ; pause = min(2*pause, maxRetryPause) {
		left := time.Until(deadline)
		try := &attempt{isLast: left <= 0, checks: options.Checks}
		if options.Wait > 0 {
			try.checks.Timeout = min(try.checks.Timeout, max(left, minStageTimeout))
		}
		err := check(try)
		if !mayPassLater(err) || try.isLast || try.mayHaveWritten {
			return err
		}
		if err := kube.Sleep(ctx, min(pause, time.Until(deadline))); err != nil {
			return err
		}
		rewind()
		// The change that is awaited may bring a new kind.
		if r.catalog, err = r.cluster.Discover(ctx); err != nil {
			return err
		}
	}
}

// mayPassLater is true of a layer that disagrees with the cluster. Waiting does not bring a missing right, or fix a flag.
func mayPassLater(err error) bool {
	return slices.Contains([]record.StageName{record.StageDiff, record.StageRollout, record.StageConfig, record.StageProbes}, failedStage(err))
}
