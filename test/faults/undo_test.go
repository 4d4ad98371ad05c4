package faults

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

// checkRollback is checkShip for a return from the overlay "old" to "new". One that did not end is run again first.
func (tr *trial) checkRollback() {
	tr.checkRun()
	// A kill during the last writes may come after the rollback has succeeded. The next one would then undo it.
	if tr.exitCode != 0 && (tr.exitCode != harness.ExitKilled || tr.unwell != nil || tr.after[retired].uid != "") {
		tr.rollBackAgain()
	}
	tr.checkNextShipConverges("new")
}

func (tr *trial) rollBackAgain() {
	tr.runAgain(rollbackArguments)
	if err := tr.runsNewVersion(); err != nil {
		tr.t.Errorf("the next rollback did not return to revision 1: %v", err)
	}
}

// checkAutoRollback is for a broken ship on top of the overlay "new". Its exit code stays that of the ship.
func (tr *trial) checkAutoRollback() {
	rec := tr.record()
	switch undone := rec.Release.UndoneBy != ""; {
	case tr.exitCode != tr.story.exitCode && tr.exitCode != harness.ExitKilled, rec.ExitCode != 0 && rec.ExitCode != tr.story.exitCode:
		tr.t.Errorf("the exit code is %d, and the record has %d", tr.exitCode, rec.ExitCode)
	case undone && tr.unwell != nil:
		tr.t.Errorf("the record claims a rollback: %v", tr.unwell)
	case !undone && tr.exitCode != harness.ExitKilled && !strings.Contains(tr.output, "the rollback to revision 1 failed too"):
		tr.t.Error("the output does not say that the rollback failed")
	case !undone:
		tr.rollBackAgain()
	}
	tr.checkNextShipConverges("new")
}

func TestAutomaticRollbackThatFails(t *testing.T) {
	trial, _, struck := runTrial(t, harness.New(t), autoRollback(), fault{inject: internalError, lasts: true}, step{"patch-deployments", 2})
	if !struck || trial.unwell == nil {
		t.Errorf("the rollback did not fail:\n%s", trial.output)
	}
}

// checkDelete runs the delete again, as that must finish one that stopped part-way.
func (tr *trial) checkDelete() {
	tr.checkRecord()
	if tr.exitCode == 4 && !maps.Equal(tr.before, tr.after) {
		tr.t.Error("exit code 4 says that nothing changed, but something did")
	}
	if tr.exitCode == 0 {
		tr.checkOnlyBystandersAreLeft()
	}
	tr.runAgain(deleteArguments)
	tr.checkOnlyBystandersAreLeft()
}

// checkOnlyBystandersAreLeft lets the orphan stay or go: kz takes it only if it can see that nothing uses it.
func (tr *trial) checkOnlyBystandersAreLeft() {
	left, want := tr.snapshot(), maps.Clone(tr.before)
	delete(left, left.orphan())
	maps.DeleteFunc(want, func(name string, object state) bool {
		return name != "CronJob/report" && name != "ConfigMap/kube-root-ca.crt" && !strings.Contains(object.content, "LEVEL:borrowed")
	})
	if !maps.Equal(left, want) {
		tr.t.Errorf("the namespace has %v, want %v", slices.Sorted(maps.Keys(left)), slices.Sorted(maps.Keys(want)))
	}
	if stored := tr.kubectl("get", "configmaps,secrets", "-l", "kubectl-kz/store in (revision, secrets)", "-o", "name"); stored != "" {
		tr.t.Errorf("these are still stored:\n%s", stored)
	}
}
