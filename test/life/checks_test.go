package life

import (
	"maps"
	"slices"
)

// expectExit lets a run that met a fault end as it may. Exit 4 always says that nothing changed.
func (l *life) expectExit(run result, want int) {
	if run.exitCode != want && !run.disturbed {
		l.t.Fatalf("the exit code is %d, want %d", run.exitCode, want)
	}
	if run.exitCode == 4 {
		l.checkNothingChanged(run)
	}
}

func (l *life) checkNothingChanged(run result) {
	if !maps.Equal(run.before, run.after) {
		l.t.Fatalf("the cluster changed\nfrom %v\n  to %v", run.before, run.after)
	}
}

// deleted returns the objects that a run deleted. A hook that it replaced is not among them.
func (run result) deleted() snapshot {
	gone := maps.Clone(run.before)
	maps.DeleteFunc(gone, func(name string, object liveObject) bool { return run.after[name].uid == object.uid || isHook(name) })
	return gone
}

// checkDeletions holds for every run, however it ended.
func (l *life) checkDeletions(r *release, run result, mayPrune bool) {
	for name, object := range run.deleted() {
		if _, mayOwn := r.mayOwn[object.uid]; !mayOwn && !isGenerated(name) {
			l.t.Fatalf("it deleted %s, which the release never wrote", name)
		}
		if !mayPrune && !isGenerated(name) {
			l.t.Fatalf("it deleted %s without --prune", name)
		}
		for _, other := range l.releases {
			if other != r && other.owns[object.uid] && !isGenerated(name) {
				l.t.Fatalf("it deleted %s of release %s", name, other.name)
			}
		}
		for user, remaining := range run.after {
			// A delete that stops part-way may leave its own CronJob without its config.
			if remaining.uses == name && (nameOf(user) != r.name || run.record.Command != "delete") {
				l.t.Fatalf("it deleted %s, which %s uses", name, user)
			}
		}
	}
}

func (l *life) checkUndoDeletedOnlyNewObjects(run result) {
	for name := range run.deleted() {
		if !isGenerated(name) {
			l.t.Fatalf("the automatic rollback deleted %s, which was there before the ship", name)
		}
	}
}

func (l *life) checkRollback(r *release, target *revision, run result) {
	if to := run.record.Release.RolledBackTo; to != target.number {
		l.t.Fatalf("it returns to revision %d, want %d", to, target.number)
	}
	for name, object := range run.deleted() {
		if l.handMade[object.uid] && r.mayOwn[object.uid] > target.number {
			l.t.Fatalf("it deleted %s, which a later revision only took over", name)
		}
	}
	if hook := r.object("Job"); run.after[hook].uid != "" && run.after[hook].uid != run.before[hook].uid {
		l.t.Fatal("it ran the hook")
	}
}

// checkSuccess says what exit 0 of a ship or a rollback means.
func (l *life) checkSuccess(r *release, objects manifest, run result, pruned bool) {
	if l.checkHolds(r, objects, run.after); pruned {
		l.checkPruned(r, objects, run.after)
	}
	if stored := l.stored(r, "revision,state"); !slices.Contains(stored, r.manifestName(r.newest)) || !slices.Contains(stored, r.stateName()) {
		l.t.Fatalf("revision %d succeeded, and only %v are stored", r.newest, stored)
	}
}

func (l *life) checkHolds(r *release, objects manifest, cluster snapshot) {
	for name, value := range objects {
		if object, exists := cluster[name]; !isHook(name) && (!exists || object.value != value) {
			l.t.Fatalf("%s is %+v, want the value %q", name, object, value)
		}
	}
	cronJob := r.object("CronJob")
	if value, declared := objects[cronJob]; declared && cluster[cluster[cronJob].uses].value != value {
		l.t.Fatalf("%s uses %s, which is %+v; want the value %q", cronJob, cluster[cronJob].uses, cluster[cluster[cronJob].uses], value)
	}
}

// checkPruned fails if the release has forgotten an object.
func (l *life) checkPruned(r *release, objects manifest, cluster snapshot) {
	for name, object := range cluster {
		if _, declared := objects[name]; r.owns[object.uid] && !declared && !isGenerated(name) {
			l.t.Fatalf("%s is still there", name)
		}
	}
}

func (l *life) checkDeleted(r *release, run result) {
	l.checkPruned(r, manifest{}, run.after)
	for name, object := range run.after {
		if r.owns[object.uid] && object.value != sharedValue {
			l.t.Fatalf("%s is still there", name)
		}
	}
	if stored := l.stored(r, "revision,secrets"); len(stored) > 0 {
		l.t.Fatalf("%v are still stored", stored)
	}
}

// checkHookRan is for a ship that succeeded. Each hook of a life has a value of its own.
func (l *life) checkHookRan(r *release, objects manifest, run result) {
	hook := r.object("Job")
	if value, declared := objects[hook]; declared && run.after[hook].value != value {
		l.t.Fatalf("the hook is %+v, want the value %q", run.after[hook], value)
	}
}

func (l *life) checkOnlyTheHookChanged(run result) {
	for name, object := range run.after {
		if object != run.before[name] && !isHook(name) {
			l.t.Fatalf("%s was written after the hook had failed", name)
		}
	}
}

// checkNextShipIsAccepted writes nothing, so that the next step starts from what this one left.
// Each ship of a life that meets no fault must succeed too.
func (l *life) checkNextShipIsAccepted(r *release) {
	l.writeOverlay(r, r.overlay, "")
	if output, code := l.Run(l.t.Context(), l.dir, slices.Concat([]string{"kubectl-kz", "ship", r.name, "--prune", "--dry-run"}, guards)...); code != 0 {
		l.t.Fatalf("the next ship would exit with %d:\n%s", code, output)
	}
}
