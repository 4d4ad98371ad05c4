package change

import (
	"cmp"
	"errors"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/journal"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/lock"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// The exit codes that belong to no stage.
const (
	exitOK          = 0
	exitDifferent   = 1
	exitUsage       = 2
	exitInterrupted = 130
)

var stageExitCodes = map[record.StageName]int{
	record.StageRender:  3,
	record.StageDryRun:  4,
	record.StageDiff:    4,
	record.StageApply:   5,
	record.StageRollout: 6,
	record.StageConfig:  7,
	record.StageProbes:  8,
	record.StageCleanup: 9,
}

var (
	// ErrDifferent is the answer of diff and verify when the cluster is not as declared. It is no failure.
	ErrDifferent = errors.New("the cluster differs from the overlay")
	// ErrInterrupted ends a run that got a signal.
	ErrInterrupted = errors.New("interrupted")
)

// ExitCode returns the code with which a command that ended with err exits. Only nil gives 0.
func ExitCode(err error) int {
	switch stage := failedStage(err); {
	case err == nil:
		return exitOK
	case errors.Is(err, ErrInterrupted):
		return exitInterrupted
	case errors.Is(err, ErrDifferent):
		return exitDifferent
	// Whatever stopped an apply, a pipeline must learn that the cluster may have changed.
	case stage != record.StageApply && (errors.As(err, new(*kube.ConnectionError)) || errors.Is(err, lock.ErrLost)):
		return exitUsage
	default:
		return cmp.Or(stageExitCodes[stage], exitUsage)
	}
}

// failedStage returns the stage that is to blame for an error, or "".
func failedStage(err error) record.StageName {
	if blamed, ok := errors.AsType[*journal.StageError](err); ok {
		return blamed.Stage
	}
	return ""
}
