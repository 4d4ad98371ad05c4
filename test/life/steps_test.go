package life

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

// allSteps lists a step more than once to make it more likely.
var allSteps = []func(*life, *release){
	(*life).ship, (*life).ship, (*life).ship, (*life).ship,
	(*life).shipBadChange, (*life).shipBadChange, (*life).shipWithFault, (*life).shipWithFault,
	(*life).rollBack, (*life).rollBack, (*life).rollBack, (*life).deleteWithFault,
	(*life).loseState, (*life).loseState, (*life).loseManifest, (*life).editByHand, (*life).editByHand, (*life).editByHand,
}

// guards let a run take what a person or the other release has written.
var guards = []string{"--adopt", "--force-conflicts", "--allow-commands"}

var rolledBackTo = regexp.MustCompile(`rolled back to revision (\d+)`)

func (l *life) sometimes(flags ...string) []string {
	return slices.DeleteFunc(flags, func(string) bool { return l.oneIn(2) })
}

func (l *life) someFault() fault {
	if l.oneIn(2) {
		return fault{killAt: 1 + l.random.IntN(10)}
	}
	return fault{refuseAt: 1 + l.random.IntN(2)}
}

func (l *life) ship(r *release) {
	l.editOverlay(r)
	l.expectExit(l.runShip(r, r.overlay, "", fault{}, l.sometimes("--prune")...), 0)
}

func (l *life) shipWithFault(r *release) {
	l.editOverlay(r)
	l.expectExit(l.runShip(r, r.overlay, "", l.someFault(), l.sometimes("--prune", "--rollback-on-failure")...), 0)
}

// shipBadChange ships a change whose hook or probe fails. The overlay does not keep it.
func (l *life) shipBadChange(r *release) {
	good := r.overlay
	l.editOverlay(r)
	bad, flags := r.overlay, l.sometimes("--prune", "--rollback-on-failure")
	r.overlay = good
	if !l.oneIn(5) {
		l.expectExit(l.runShip(r, bad, `{name: smoke, command: ["false"]}`, fault{}, flags...), 8)
		return
	}
	bad[r.object("Job")] = failingValue
	run := l.runShip(r, bad, "", fault{}, flags...)
	if l.expectExit(run, 6); !slices.Contains(flags, "--rollback-on-failure") {
		l.checkOnlyTheHookChanged(run)
	}
}

// converge ships the overlay as it is. The cluster must then equal it.
func (l *life) converge(r *release) {
	l.expectExit(l.runShip(r, r.overlay, "", fault{}, "--prune"), 0)
	if output, code := l.Run(l.t.Context(), l.dir, "kubectl-kz", "diff", r.name, "--prune"); code != 0 {
		l.t.Fatalf("after a ship, diff exits with %d:\n%s", code, output)
	}
}

func (l *life) runShip(r *release, objects manifest, probes string, f fault, flags ...string) result {
	l.writeOverlay(r, objects, probes)
	l.notef("  the overlay is %v", objects)
	good, sure := lastGood(r.revisions)
	run := l.run(r, f, "ship", slices.Concat(flags, guards)...)
	l.noteRun(r, &revision{objects: objects}, run)
	l.checkDeletions(r, run, slices.Contains(flags, "--prune"))
	if run.exitCode == 0 {
		l.checkSuccess(r, objects, run, slices.Contains(flags, "--prune"))
		l.checkHookRan(r, objects, run)
		return run
	}
	if run.exitCode == harness.ExitKilled || run.exitCode == 9 || !slices.Contains(flags, "--rollback-on-failure") {
		return run
	}

	l.checkUndoDeletedOnlyNewObjects(run)
	match := rolledBackTo.FindStringSubmatch(run.output)
	if match == nil {
		if sure && good != nil && run.record.Release.Revision > good.number {
			l.t.Fatalf("it did not return to revision %d", good.number)
		}
		l.noteUnknownRevision(r)
		return run
	}
	number, _ := strconv.Atoi(match[1])
	target := r.revision(number)
	if target == nil || sure && target != good {
		l.t.Fatalf("it returned to revision %d, and the last good one is %+v", number, good)
	}
	undo := result{before: run.before, after: run.after}
	l.noteWrites(r, target.objects, undo, r.newest+1)
	l.letGo(r, run.after)
	l.checkHolds(r, target.objects, run.after)
	r.newest++
	r.revisions = append(r.revisions, &revision{number: r.newest, objects: target.objects, isRollback: true, succeeded: true})
	return run
}

// noteRun adds a ship or a rollback to the model.
func (l *life) noteRun(r *release, v *revision, run result) {
	l.noteWrites(r, v.objects, run, r.newest+1)
	v.number, v.succeeded, v.unsure = run.record.Release.Revision, run.exitCode == 0, run.exitCode == harness.ExitKilled
	if v.succeeded && v.number < r.newest {
		l.t.Fatalf("the revision is %d, and there has been a revision %d", v.number, r.newest)
	}
	if v.number > r.newest {
		r.newest, r.revisions = v.number, append(r.revisions, v)
	} else if v.unsure {
		l.noteUnknownRevision(r)
	}
}

// noteUnknownRevision follows a run that may have taken a number without saying so.
func (l *life) noteUnknownRevision(r *release) {
	if len(r.revisions) > 0 {
		r.revisions = append(r.revisions, &revision{unsure: true})
	}
}

func (l *life) rollBack(r *release) {
	flags, stored := l.sometimes("--prune"), l.stored(r, "revision")
	target, sure := r.rollbackTarget()
	if !sure || l.oneIn(4) {
		known := slices.DeleteFunc(slices.Clone(r.revisions), func(v *revision) bool { return !slices.Contains(stored, r.manifestName(v.number)) || !v.succeeded })
		if len(known) == 0 {
			return
		}
		target = pick(l, known)
		flags = append(flags, "--to", strconv.Itoa(target.number))
	}
	var f fault
	if l.oneIn(3) {
		f = l.someFault()
	}
	run := l.run(r, f, "rollback", slices.Concat(flags, guards)...)
	if target == nil {
		l.expectExit(run, 2)
		l.checkNothingChanged(run)
		return
	}
	l.noteRun(r, &revision{objects: target.objects, isRollback: true}, run)
	l.letGo(r, run.after)
	l.checkDeletions(r, run, slices.Contains(flags, "--prune"))
	l.checkRollback(r, target, run)
	if l.expectExit(run, 0); run.exitCode == 0 {
		l.checkSuccess(r, target.objects, run, slices.Contains(flags, "--prune"))
	}
}

func (l *life) delete(r *release) { l.runDelete(r, fault{}) }

// deleteWithFault runs a delete that may stop part-way. Sometimes the next delete finishes it, and sometimes a ship follows.
func (l *life) deleteWithFault(r *release) {
	if run := l.runDelete(r, l.someFault()); run.disturbed && l.oneIn(2) {
		l.delete(r)
	}
}

func (l *life) runDelete(r *release, f fault) result {
	run := l.run(r, f, "delete")
	l.checkDeletions(r, run, true)
	r.newest = max(r.newest, run.record.Release.Revision)
	switch {
	case run.exitCode == 0:
		l.checkDeleted(r, run)
		r.revisions, r.mayOwn, r.owns = nil, map[string]int{}, map[string]bool{}
	case run.disturbed:
		for _, v := range r.revisions {
			v.unsure = true // Their manifests may be gone.
		}
	default:
		// kz refuses a release of which only objects are left that somebody has recreated.
		l.expectExit(run, 4)
		l.checkPruned(r, manifest{}, run.after)
	}
	return run
}

// loseState deletes the state, or puts an older one in its place. It takes the next backup first.
func (l *life) loseState(r *release) {
	configMaps := l.harness.Client.CoreV1().ConfigMaps(l.Namespace)
	state, err := configMaps.Get(l.t.Context(), r.stateName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) || !r.hasRecentManifest() {
		return
	}
	harness.Must(l.t, err)
	if older := r.backup; older != nil && l.oneIn(2) {
		l.notef("the state of %s is restored from a backup", r.name)
		older.UID, older.ResourceVersion = "", ""
		_, err = configMaps.Update(l.t.Context(), older, metav1.UpdateOptions{})
	} else {
		l.notef("the state of %s is deleted", r.name)
		err = configMaps.Delete(l.t.Context(), state.Name, metav1.DeleteOptions{})
	}
	harness.Must(l.t, err)
	r.backup = &corev1.ConfigMap{ObjectMeta: state.ObjectMeta, BinaryData: state.BinaryData}
}

// loseManifest deletes the last good revision. The next ship that succeeds must leave one to return to.
func (l *life) loseManifest(r *release) {
	if good, sure := lastGood(r.revisions); good != nil && sure && len(l.stored(r, "state")) > 0 && r.backup == nil {
		l.notef("revision %d of %s is deleted", good.number, r.name)
		harness.Must(l.t, l.client("ConfigMap").Delete(l.t.Context(), r.manifestName(good.number), metav1.DeleteOptions{}))
		good.unsure = true
	}
}

// editByHand changes the only field of an object, deletes it, or creates it.
func (l *life) editByHand(r *release) {
	name := pick(l, []string{r.object("ConfigMap"), r.object("Secret"), r.object("Service"), common})
	ctx, client, value, object := l.t.Context(), l.client(kindOf(name)), l.newValue(), &unstructured.Unstructured{}
	content, err := yaml.YAMLToJSON([]byte(render(name, value)))
	harness.Must(l.t, cmp.Or(err, object.UnmarshalJSON(content)))

	_, exists := l.snapshot()[name]
	if exists && l.oneIn(2) {
		l.notef("%s is set to %s by hand", name, value)
		_, err = client.Patch(ctx, nameOf(name), types.MergePatchType, content, metav1.PatchOptions{FieldManager: "kubectl-patch"})
		harness.Must(l.t, err)
		return
	}
	if exists {
		l.notef("%s is deleted by hand", name)
		if harness.Must(l.t, client.Delete(ctx, nameOf(name), metav1.DeleteOptions{})); l.oneIn(2) {
			return
		}
	}
	l.notef("%s is created by hand with %s", name, value)
	object, err = client.Create(ctx, object, metav1.CreateOptions{FieldManager: "kubectl-create"})
	harness.Must(l.t, err)
	l.handMade[string(object.GetUID())] = true
}
