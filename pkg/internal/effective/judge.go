package effective

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// finding is the verdict on one value. The zero finding is for a value that is rightly absent.
type finding struct {
	record.Config
	// waiting is true while time alone may still mend it.
	waiting bool
	// lost is true if the Pod requires a key or source that is gone, so that no restart would mend it.
	lost bool
	// refreshed is true for a current file that may have changed since the app started, and justRefreshed if this run
	// changed it.
	refreshed, justRefreshed bool
	// unseen says why kz could not look.
	unseen error
}

func (f finding) isStale() bool    { return f.Verdict == record.Stale }
func (f finding) isLost() bool     { return f.lost }
func (f finding) mayCatchUp() bool { return f.waiting }
func (f finding) staysStale() bool { return f.isStale() && !f.waiting }

func newFinding(at slot, origin read, verdict record.Verdict, evidence record.Evidence) finding {
	return finding{Config: record.Config{
		Source: origin.ref.String(), Key: origin.key, Via: at.via, Target: at.target, Verdict: verdict, Evidence: evidence,
	}}
}

func unknown(v value, reason string) finding {
	f := newFinding(v.slot, v.origins()[0], record.Unknown, record.NoEvidence)
	f.Reason = reason
	return f
}

func (s *subject) judgeAll(seen sight) []finding {
	var findings []finding
	for _, v := range s.values {
		f := s.judge(v, seen)
		if f.Verdict == record.Unknown && v.via != record.ViaVolume {
			f.Holds = s.recorded[v.slot].Holds // It cannot have changed.
		}
		if f.Verdict != "" {
			findings = append(findings, f)
		}
	}
	return findings
}

func (s *subject) judge(v value, seen sight) finding {
	if reason := v.unknowable(); reason != "" {
		f := unknown(v, reason)
		f.lost = slices.ContainsFunc(v.reads, read.lacksSource)
		return f
	}
	found, err := seen.of(v.slot)
	if err != nil {
		var f finding
		if hasEnded(err) {
			f = unknown(v, err.Error())
		} else {
			f = s.infer(v, err)
		}
		f.unseen = err
		return f
	}
	want, old := v.filled(seen.env, found), s.previous[v.slot].filled(seen.env, found)
	if found == want {
		return s.current(v, record.Observed)
	}
	// What this slot is known to have been given cannot have come from anywhere else.
	familiar := found.set && (found == old || s.recorded[v.slot].Holds == mark(v.slot, found))
	if f, excused := s.excuse(v, found, familiar, seen.indirect); excused {
		return f
	}
	if found.set && !familiar && s.secretsMayHaveChanged() {
		v.shadowsSecret = true
	}
	return s.stale(v, want, found, record.Observed)
}

// excuse gives the verdict on a value that differs from what is declared, yet need not be stale.
func (s *subject) excuse(v value, found content, familiar, indirect bool) (finding, bool) {
	_, lost := v.lostKey()
	switch isEnv := v.via == record.ViaEnv; {
	case lost:
	case isEnv && !v.want.set:
		return s.excuseLeftover(v, familiar)
	case isEnv && !found.set && len(validation.IsEnvVarName(v.target)) > 0:
		return unknown(v, "older kubelets skip a key that is not a valid variable name"), true
	case familiar:
	case v.uncertainty() != "":
		return unknown(v, v.uncertainty()), true
	case isEnv && indirect && s.settle(v) == record.Current:
		return unknown(v, "the container's first process has changed the variable since it started"), true
	}
	return finding{}, false
}

// excuseLeftover is for a variable that is set though its key is gone. The image may set one of that name too.
func (s *subject) excuseLeftover(v value, familiar bool) (finding, bool) {
	recorded, listed := s.recorded[v.slot]
	created, removed := s.pod.CreationTimestamp.Time, v.origins()[0].lastWrite
	// Within one second, only a record tells the Pods that this run made from those that were there.
	wasThere := s.recorded != nil || len(s.Earlier) == 0 && !created.After(removed) || created.Before(removed)
	switch {
	case listed && recorded.Verdict != record.Unknown, familiar && wasThere && !s.startedWith(v.reads, v.via):
		return finding{}, false
	case !listed && (!wasThere || s.recorded != nil), s.startedWith(v.reads, v.via):
		return finding{}, true
	}
	return unknown(v, "its key was removed and the variable is set, by the old key or by the image"), true
}

// secretsMayHaveChanged reports whether a value of unknown origin can be from a key that a Secret has since lost.
func (s *subject) secretsMayHaveChanged() bool {
	return slices.ContainsFunc(sourcesOf(s.pod.Namespace, &s.pod.Spec), func(ref manifest.Ref) bool {
		secret := read{source: s.now.get(ref), key: anyKey}
		return secret.isSecret() && !s.startedWith([]read{secret}, record.ViaSubPath)
	})
}

func (s *subject) current(v value, evidence record.Evidence) finding {
	if !v.want.set {
		return finding{}
	}
	origins := v.origins()
	origin := origins[max(slices.IndexFunc(origins, func(r read) bool { return r.gave }), 0)]
	f := newFinding(v.slot, origin, record.Current, evidence)
	f.Holds = v.mark()
	f.refreshed = v.via == record.ViaVolume && !s.startedWith(v.reads, v.via)
	f.justRefreshed = f.refreshed && s.changedNow(origin)
	return f
}

func (s *subject) stale(v value, want, found content, evidence record.Evidence) finding {
	f := newFinding(v.slot, s.blame(v, found), record.Stale, evidence)
	_, lostKey := v.lostKey()
	f.lost = lostKey || v.volumeLacks != ""
	f.waiting = v.via == record.ViaVolume && !f.lost
	f.Reason = whyStale(v, lostKey)
	f.Expected, f.Found = contrast(want, found, v.isSecret(), s.Secrets)
	if f.Holds = differsFrom + v.mark(); !v.isSecret() && len(v.holes) == 0 {
		f.Holds = mark(v.slot, found)
	}
	if v.isSecret() {
		s.Secrets.Add([]byte(found.text))
	}
	return f
}

// blame picks, of the keys that make up a stale value, the one that has changed.
func (s *subject) blame(v value, found content) read {
	if lost, ok := v.lostKey(); ok {
		return lost
	}
	origins := v.origins()
	changed := slices.IndexFunc(origins, s.changedNow)
	if changed < 0 {
		changed = slices.IndexFunc(origins, func(r read) bool { return !r.gave || !strings.Contains(found.text, r.file(r.key).text) })
	}
	return origins[max(changed, 0)]
}

func whyStale(v value, lost bool) string {
	cause := "the kubelet has not refreshed the volume"
	switch {
	case v.via == record.ViaEnv:
		cause = "env is fixed when a container starts"
	case v.emptiedBy != nil:
		cause = "a folder mounted by subPath is never refreshed, and any change to its volume empties it"
	case v.via == record.ViaSubPath:
		cause = "a file mounted by subPath is never refreshed"
	case v.volumeLacks != "":
		cause = "the kubelet refreshes no file of the volume while " + v.volumeLacks + " is missing"
	}
	switch {
	case lost:
		return "the key was removed, though the Pod requires it"
	case !v.want.set:
		return fmt.Sprintf("the key was removed, but %s", cause)
	}
	return cause
}
