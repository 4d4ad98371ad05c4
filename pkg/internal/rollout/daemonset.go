package rollout

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

const templateGenerationLabel = "pod-template-generation"

func judgeDaemonSet(v *view, set *appsv1.DaemonSet) verdict {
	status := set.Status
	if status.ObservedGeneration < set.Generation {
		return unobserved()
	}
	want := status.DesiredNumberScheduled
	if want == 0 {
		return done("no node matches").withoutPods().unchecked("no node matches, so no Pod has run this configuration")
	}
	active := v.activePods()
	current, old := splitByGeneration(set, active)
	manual := workload.StrategyOf(v.live) == workload.OnDelete

	complete := status.NumberAvailable >= want && (manual || status.UpdatedNumberScheduled >= want)
	if complete && v.podsAgree(active, want) {
		return v.heldBack(done("%d/%d ready", want, want), old, want-status.UpdatedNumberScheduled, onDelete)
	}
	problems := v.diagnoseAll(current)
	if manual {
		problems = append(problems, v.neverReplaced(old, onDelete+" keeps it")...)
	}
	if status.UpdatedNumberScheduled < want {
		problems = append(problems, v.failedCreate(len(problems) > 0)...)
	}
	return waiting("%d/%d updated, %d available", status.UpdatedNumberScheduled, want, status.NumberAvailable).because(problems...)
}

// splitByGeneration trusts the status when that says all are updated: after a revert, Pods of an earlier
// generation have the current template again.
func splitByGeneration(set *appsv1.DaemonSet, pods []*corev1.Pod) (current, old []*corev1.Pod) {
	allUpdated := set.Status.UpdatedNumberScheduled >= set.Status.DesiredNumberScheduled
	for _, pod := range pods {
		if allUpdated || pod.Labels[templateGenerationLabel] == set.Annotations[appsv1.DeprecatedTemplateGeneration] {
			current = append(current, pod)
		} else {
			old = append(old, pod)
		}
	}
	return current, old
}
