package change

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/journal"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/lock"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

func TestExitCodeAndWhetherToRollBack(t *testing.T) {
	var (
		failure     = errors.New("it failed")
		unreachable = &kube.ConnectionError{Err: io.EOF}
		unsaved     = &journal.SaveError{}
	)
	tests := map[string]struct {
		err      error
		code     int
		rollBack bool
	}{
		"success":                      {nil, 0, false},
		"a difference":                 {fmt.Errorf("verify: %w", ErrDifferent), 1, false},
		"a signal":                     {ErrInterrupted, 130, false},
		"outside all stages":           {failure, 2, false},
		"a stage that has no code":     {journal.Blame("unlisted", failure), 2, false},
		"a wrong flag inside a stage":  {journal.Blame(record.StageApply, &journal.UsageError{Err: failure}), 2, false},
		"render":                       {journal.Blame(record.StageRender, failure), 3, false},
		"dry-run":                      {journal.Blame(record.StageDryRun, failure), 4, false},
		"diff":                         {journal.Blame(record.StageDiff, failure), 4, false},
		"apply":                        {journal.Blame(record.StageApply, failure), 5, true},
		"rollout":                      {journal.Blame(record.StageRollout, failure), 6, true},
		"config":                       {journal.Blame(record.StageConfig, failure), 7, true},
		"probes":                       {journal.Blame(record.StageProbes, failure), 8, true},
		"cleanup":                      {journal.Blame(record.StageCleanup, failure), 9, false},
		"no connection in the dry-run": {journal.Blame(record.StageDryRun, unreachable), 2, false},
		"no connection in the apply":   {journal.Blame(record.StageApply, unreachable), 5, true},
		"no connection in the rollout": {journal.Blame(record.StageRollout, unreachable), 2, false},
		"lock lost in the apply":       {journal.Blame(record.StageApply, lock.ErrLost), 5, false},
		"lock lost in the probes":      {journal.Blame(record.StageProbes, lock.ErrLost), 2, false},
		"record unsaved in the apply":  {journal.Blame(record.StageApply, unsaved), 5, false},
		"record unsaved in the config": {journal.Blame(record.StageConfig, unsaved), 7, false},
	}
	for name, test := range tests {
		if code, rollBack := ExitCode(test.err), warrantsRollback(test.err); code != test.code || rollBack != test.rollBack {
			t.Errorf("%s: exit code %d and rollback %t, want %d and %t", name, code, rollBack, test.code, test.rollBack)
		}
	}
}

func TestEveryStageOfTheSchemaHasAnExitCode(t *testing.T) {
	var schema struct {
		Properties struct {
			FailedStage struct{ Enum []record.StageName }
		}
	}
	if err := json.Unmarshal([]byte(record.JSONSchema), &schema); err != nil || len(schema.Properties.FailedStage.Enum) == 0 {
		t.Fatalf("the schema lists no stages: %v", err)
	}
	for _, stage := range schema.Properties.FailedStage.Enum {
		if code := ExitCode(journal.Blame(stage, errors.New("it failed"))); stage != "" && code <= exitUsage {
			t.Errorf("a failure of stage %s exits with %d", stage, code)
		}
	}
}
