package change

import (
	"errors"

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

var (
	// ErrDifferent is the answer of diff and verify when the cluster is not as declared. It is no failure.
	ErrDifferent = errors.New("the cluster differs from the overlay")
	// ErrInterrupted ends a run that got a signal.
	ErrInterrupted = errors.New("interrupted")
)

// StageError is the failure of a stage.
type StageError struct {
	Stage record.StageName
	Err   error
}

func (e *StageError) Error() string { return e.Err.Error() }
func (e *StageError) Unwrap() error { return e.Err }

// inStage blames a stage for an error, if there is one.
func inStage(stage record.StageName, err error) error {
	if err == nil {
		return nil
	}
	return &StageError{Stage: stage, Err: err}
}

// usageError is a mistake in how a command was called, though it shows only inside a stage.
type usageError struct{ error }

func (e *usageError) Unwrap() error { return e.error }

// ExitCode returns the code with which a command that ended with err exits.
func ExitCode(err error) int {
	var (
		stage      *StageError
		connection *kube.ConnectionError
	)
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, ErrInterrupted):
		return exitInterrupted
	case errors.Is(err, ErrDifferent):
		return exitDifferent
	case errors.As(err, &connection), !errors.As(err, &stage):
		return exitUsage
	case errors.Is(err, lock.ErrLost) && stage.Stage != record.StageApply:
		return exitUsage
	}
	return map[record.StageName]int{
		record.StageRender:  3,
		record.StageDryRun:  4,
		record.StageDiff:    4,
		record.StageApply:   5,
		record.StageRollout: 6,
		record.StageConfig:  7,
		record.StageProbes:  8,
		record.StageCleanup: 9,
	}[stage.Stage]
}
