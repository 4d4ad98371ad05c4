package rollout

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

const onDelete = "the OnDelete update strategy"

func judgeStatefulSet(v *view, set *appsv1.StatefulSet) verdict {
	want, status := ptr.Deref(set.Spec.Replicas, 1), set.Status
	if want == 0 && status.Replicas == 0 {
		return scaledToZero()
	}
	if status.ObservedGeneration < set.Generation {
		return unobserved()
	}
	keeps, reason := min(int32(workload.Partition(v.live)), want), fmt.Sprintf("partition %d", workload.Partition(v.live))
	if workload.StrategyOf(v.live) == workload.OnDelete {
		keeps, reason = want, onDelete
	}
	var current, held, outgoing []*corev1.Pod
	active := v.activePods()
	for _, pod := range active {
		switch position := workload.Ordinal(v.live, pod.Name); {
		case position < 0 || position >= int(want):
			outgoing = append(outgoing, pod)
		case pod.Labels[appsv1.ControllerRevisionHashLabelKey] == status.UpdateRevision:
			current = append(current, pod)
		case position < int(keeps):
			held = append(held, pod)
		default:
			outgoing = append(outgoing, pod)
		}
	}

	complete := status.UpdatedReplicas >= want-keeps && status.AvailableReplicas >= want
	if complete && len(outgoing) == 0 && v.podsAgree(active, want) {
		return v.heldBack(done("%d/%d ready", want, want), held, want-status.UpdatedReplicas, reason)
	}
	problems := slices.Concat(v.diagnoseAll(current), v.neverReplaced(held, reason+" keeps it"))
	if set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement {
		blocking := slices.DeleteFunc(outgoing, func(pod *corev1.Pod) bool { return workload.Ordinal(v.live, pod.Name) >= int(want) })
		problems = append(problems, v.neverReplaced(blocking, "a StatefulSet replaces no Pod until all are Ready")...)
	}
	if len(active) < int(want) {
		problems = append(problems, v.failedCreate(false)...)
	}
	return waiting("%d/%d updated, %d available", status.UpdatedReplicas, want, status.AvailableReplicas).because(problems...)
}

// heldBack warns of the Pods that an update strategy leaves on an old revision: by name, if they can be listed.
func (v *view) heldBack(result verdict, held []*corev1.Pod, count int32, reason string) verdict {
	which := manifest.List(podNames(held), maxNames)
	if !v.podsListed && count > 0 {
		which = manifest.Count(int(count), "Pod")
	}
	if which == "" {
		return result
	}
	next := "lower the partition to update the rest"
	if reason == onDelete {
		next = "delete a Pod to update it"
	}
	result.message += ", not all updated"
	return result.warning(fmt.Sprintf("%s keeps %s on an older revision; %s", reason, which, next))
}

// neverReplaced returns the problems of old Pods that the controller will not replace, whatever the new template fixes.
func (v *view) neverReplaced(pods []*corev1.Pod, why string) []problem {
	problems := v.diagnoseAll(pods)
	for i := range problems {
		found := &problems[i]
		found.summary += "; the Pod is from an older revision, and " + why
		found.next = "delete the Pod so that it is recreated: `" + kubectl("delete", podRef(found.pod)) + "`"
		found.grace = max(found.grace, shortGrace)
	}
	return problems
}

func podNames(pods []*corev1.Pod) []string {
	names := make([]string, len(pods))
	for i, pod := range pods {
		names[i] = pod.Name
	}
	return names
}
