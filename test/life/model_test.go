package life

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// release is the model of one release. It is built from what the test asked for and what the cluster shows.
// Only the revisions' numbers come from kz.
type release struct {
	name    string
	overlay manifest
	// mayOwn holds the UID of each object that a run has set out to write, with the first revision that could have.
	mayOwn map[string]int
	// owns holds the UIDs that the release has written for certain, and has had no cause to let go of.
	owns map[string]bool

	// revisions are those since the last delete, oldest first. newest is the highest number ever.
	revisions []*revision
	newest    int
	// backup is an earlier state, or nil.
	backup *corev1.ConfigMap
}

type revision struct {
	number                int
	objects               manifest
	isRollback, succeeded bool
	// unsure is true if the run was killed, or its manifest was deleted. The model then cannot say how it counts.
	unsure bool
}

func newRelease(name string) *release {
	return &release{name: name, overlay: manifest{}, mayOwn: map[string]int{}, owns: map[string]bool{}}
}

func (r *release) revision(number int) *revision {
	if i := slices.IndexFunc(r.revisions, func(v *revision) bool { return v.number == number }); i >= 0 {
		return r.revisions[i]
	}
	return nil
}

// lastGood returns the newest of some revisions that succeeded, or nil.
func lastGood(revisions []*revision) (good *revision, sure bool) {
	for _, v := range slices.Backward(revisions) {
		if v.unsure || v.succeeded {
			return v, !v.unsure
		}
	}
	return nil, true
}

// rollbackTarget returns the last good revision before the current one. Rollbacks that failed do not count.
func (r *release) rollbackTarget() (target *revision, sure bool) {
	for i, v := range slices.Backward(r.revisions) {
		if v.unsure {
			return nil, false
		}
		if v.succeeded || !v.isRollback {
			return lastGood(r.revisions[:i])
		}
	}
	return nil, true
}

// hasRecentManifest reports whether kz still has what it needs to rebuild the whole state.
func (r *release) hasRecentManifest() bool {
	good, sure := lastGood(r.revisions)
	return good != nil && sure && r.newest-good.number < historyLimit
}

// noteWrites follows a run that set out to write a manifest. The other release loses what this one may have adopted.
func (l *life) noteWrites(r *release, objects manifest, run result, number int) {
	for _, name := range slices.Concat(slices.Collect(maps.Keys(objects)), run.after.generatedFor(objects[r.object("CronJob")])) {
		object, exists := run.after[name]
		if !exists {
			continue
		}
		if _, known := r.mayOwn[object.uid]; !known {
			r.mayOwn[object.uid] = number
		}
		if run.before[name].uid != object.uid || run.exitCode == 0 && !isHook(name) {
			r.owns[object.uid] = true
		}
		for _, other := range l.releases {
			if other != r {
				delete(other.owns, object.uid)
			}
		}
	}
}

// letGo follows a rollback. It may leave behind whatever the release did not create itself.
func (l *life) letGo(r *release, cluster snapshot) {
	for name, object := range cluster {
		if l.handMade[object.uid] || name == common {
			delete(r.owns, object.uid)
		}
	}
}
