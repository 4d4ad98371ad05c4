package rollback_test

import (
	"testing"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/rollback"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

func rolledBack(revision int, outcome record.Outcome) *record.Record {
	rec := run(revision, outcome)
	rec.Command = "rollback"
	return rec
}

func TestOrigin(t *testing.T) {
	good, bad := run(1, record.Succeeded), run(2, record.Succeeded)
	tests := map[string]struct {
		history      []*record.Record
		newest, want int
	}{
		"after a ship":                {[]*record.Record{good, bad}, 2, 2},
		"after a failed ship":         {[]*record.Record{good, run(2, record.Failed)}, 2, 2},
		"after a rollback":            {[]*record.Record{good, bad, rolledBack(3, record.Succeeded)}, 3, 3},
		"after a failed rollback":     {[]*record.Record{good, bad, rolledBack(3, record.Failed)}, 3, 2},
		"after two that did not end":  {[]*record.Record{good, bad, rolledBack(3, record.Interrupted), rolledBack(4, record.Running)}, 4, 2},
		"a ship after a failed one":   {[]*record.Record{good, bad, rolledBack(3, record.Failed), run(4, record.Failed)}, 4, 4},
		"the newest has no record":    {[]*record.Record{good, bad, rolledBack(3, record.Failed)}, 4, 4},
		"the records were not stored": {nil, 2, 2},
	}
	for name, test := range tests {
		if got := rollback.Origin(test.history, test.newest); got != test.want {
			t.Errorf("%s: got %d, want %d", name, got, test.want)
		}
	}
}

func TestCurrent(t *testing.T) {
	applied := func(revision int, status record.StageStatus) []*record.Record {
		rec := run(revision, record.Failed)
		rec.Stages = []record.Stage{{Name: record.StageApply, Status: status}}
		return []*record.Record{rec}
	}
	tests := map[string]struct {
		history                []*record.Record
		stored                 []int
		newest, lastGood, want int
	}{
		"the last good one":                   {nil, []int{1, 2}, 2, 2, 2},
		"applied, and then failed":            {applied(3, record.StatusPassed), []int{2, 3}, 3, 2, 3},
		"failed in the apply":                 {applied(3, record.StatusFailed), []int{1, 2}, 3, 2, 2},
		"killed after it stored its manifest": {nil, []int{2, 3}, 3, 2, 3},
		"left from before the state was lost": {applied(4, record.StatusPassed), []int{1, 2, 4}, 2, 2, 2},
		"the last good one is gone":           {nil, []int{1}, 2, 2, 0},
		"the applied one is gone":             {applied(3, record.StatusPassed), []int{1, 2}, 3, 2, 0},
		"nothing was ever applied":            {applied(1, record.StatusFailed), nil, 1, 0, 0},
	}
	for name, test := range tests {
		got, err := rollback.Current(test.history, test.stored, test.newest, test.lastGood)
		if got != test.want || (err != nil) != (test.want == 0) {
			t.Errorf("%s: got %d, %v; want %d", name, got, err, test.want)
		}
	}
}

func TestSkippedRevisions(t *testing.T) {
	history := []*record.Record{run(1, record.Succeeded), run(2, record.Succeeded), run(3, record.Failed), run(4, record.Succeeded), run(5, record.Succeeded)}
	got := rollback.SkippedRevisions(history, []int{1, 4}, 5, 1)
	if len(got) != 1 || got[0] != "revision 2 succeeded too, but its manifest is not stored" {
		t.Errorf("got %q", got)
	}
}
