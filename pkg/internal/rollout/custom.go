package rollout

import (
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/readiness"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

const (
	// A controller gets this long to answer a write. Many kinds have none, and nothing says which.
	statusGrace = 2 * time.Second
	// An older write has had that time already, even if the clocks differ a little.
	recentWrite = 10 * time.Second
	// An operator that replaces Pods one by one makes the next within this time.
	podsSettleAfter = time.Second
)

// judgeByRule is for custom resources, and for any object that kz.yaml has a rule for.
func judgeByRule(v *view) verdict {
	status := v.rule.Status(v.live)
	unanswered := !status.HasGeneration && v.justWritten() && !v.statusWrittenSince()
	next := "see `" + describeCommand(v.ref) + "`, and the log of its controller"

	switch {
	case status.State == readiness.Unobserved:
		result := unobserved()
		return result.because(problem{summary: result.message, detail: status.Detail, next: next, grace: untilTimeout})
	case v.waited < statusGrace && (unanswered || status.State == readiness.Unknown && v.justWritten() || v.inputJustWritten()):
		return unobserved().untilTick()
	case status.State == readiness.Failed && !unanswered:
		result := failed("its controller reports a failure", status.Detail, next)
		result.problems = append(result.problems, v.ownedPodProblems()...)
		return result
	case status.State <= readiness.Failed:
		notReady := problem{summary: "it is not ready", detail: status.Detail, next: next, grace: untilTimeout}
		return waiting("not ready").because(append(v.ownedPodProblems(), notReady)...)
	case status.State == readiness.Held:
		return v.withSupersededPods(done("not waited for").unchecked(status.Unchecked))
	case !v.rule.Own && !v.rule.KnowsRevisions() && v.podsMayStillChange():
		return waiting("its Pods may still change").untilTick()
	case status.State == readiness.Unknown:
		return v.confirmedByPods(done("applied").unchecked(status.Unchecked))
	case unanswered:
		return v.confirmedByPods(done("ready").unchecked("its status is from before the change, and does not say which generation it is about"))
	}
	return v.withSupersededPods(v.confirmedByPods(done("ready")))
}

// judgeCronJob waits for no run. It fails only if one that has begun cannot start.
func judgeCronJob(v *view) verdict { return v.confirmedByPods(done("applied")) }

func (v *view) justWritten() bool { return v.isRecent(manifest.LastWrite(v.applied)) }

// inputJustWritten is for an object that follows another, as an Argo Rollout does the Deployment of its workloadRef.
// Its own generation does not change then.
func (v *view) inputJustWritten() bool {
	return slices.ContainsFunc(v.release.namedBy(v.applied), func(input *unstructured.Unstructured) bool {
		return v.isRecent(manifest.LastWrite(input))
	})
}

func (v *view) isRecent(write time.Time) bool { return v.now.Add(-v.waited).Sub(write) <= recentWrite }

func (v *view) statusWrittenSince() bool {
	answer := manifest.LastEntry(v.live, true)
	if answer != nil && (v.live.GetGeneration() == 1 || answer.Time.After(manifest.LastWrite(v.applied))) {
		return true
	}
	return !reflect.DeepEqual(v.applied.Object["status"], v.live.Object["status"])
}

// podsMayStillChange is for an operator that calls itself Ready as soon as it has updated a workload of its own.
func (v *view) podsMayStillChange() bool {
	if !v.justWritten() {
		return false
	}
	pods := slices.DeleteFunc(v.ownPods(), func(pod *corev1.Pod) bool { return !isLongRunning(pod) })
	if len(pods) == 0 && v.podsChangedAt.IsZero() {
		return v.waited < statusGrace && workload.DeclaresPods(v.live)
	}
	return v.now.Sub(v.podsChangedAt) < podsSettleAfter || slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp != nil && v.now.Before(pod.DeletionTimestamp.Add(longGrace))
	})
}

// confirmedByPods holds back a good verdict for a new Pod that is not up. A rule of kz.yaml needs no confirmation.
func (v *view) confirmedByPods(result verdict) verdict {
	if len(v.activePods()) == 0 && workload.DeclaresPods(v.live) {
		return result.unchecked("kz found no running Pod of it, so none was checked")
	}
	problems := v.ownedPodProblems()
	blocking := slices.DeleteFunc(slices.Clone(problems), func(found problem) bool {
		return found.grace == untilTimeout && (!v.isNew(found.pod) || !isLongRunning(found.pod) || workload.IsFinished(found.pod))
	})
	if len(blocking) > 0 && (v.rule == nil || !v.rule.Own) {
		return waiting("%s not ready", manifest.Count(len(blocking), "Pod")).because(blocking...)
	}
	if faulty := find(problems, func(found problem) bool { return found.cause != causeSlow && !workload.IsFinished(found.pod) }); faulty != nil {
		return result.warning(podRef(faulty.pod).String() + ": " + faulty.summary)
	}
	return result
}

// withSupersededPods notes the Pods that a canary or a traffic split keeps beside those of the latest revision.
func (v *view) withSupersededPods(result verdict) verdict {
	if slices.ContainsFunc(v.selected, func(pod *corev1.Pod) bool {
		return v.byOwner && !v.owns(pod) && pod.DeletionTimestamp == nil && !workload.IsFinished(pod)
	}) {
		return result.unchecked("Pods of an earlier revision still run, and were not checked")
	}
	return result
}

// ownedPodProblems diagnoses Pods whose revision kz cannot tell. Only one made since the last write can end the wait.
func (v *view) ownedPodProblems() []problem {
	problems := v.diagnoseAll(slices.DeleteFunc(v.ownPods(), func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || workload.IsFinished(pod) && !v.isNew(pod)
	}))
	for i, found := range problems {
		if !v.isNew(found.pod) || workload.IsFinished(found.pod) || found.isCrash() && !isLongRunning(found.pod) {
			problems[i].grace = untilTimeout
		}
	}
	return problems
}

func (v *view) isNew(pod *corev1.Pod) bool {
	return !pod.CreationTimestamp.Time.Before(manifest.LastWrite(v.applied))
}

func isLongRunning(pod *corev1.Pod) bool { return pod.Spec.RestartPolicy == corev1.RestartPolicyAlways }
