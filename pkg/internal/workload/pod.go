package workload

import (
	"cmp"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

// IsFinished reports whether a Pod has succeeded or failed. None of its containers will run again.
func IsFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// ContainerStatuses returns those of a Pod's init and ordinary containers.
func ContainerStatuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

// StartedAt returns when a container's current run began, or zero while it waits.
func StartedAt(status corev1.ContainerStatus) time.Time {
	if running := status.State.Running; running != nil {
		return running.StartedAt.Time
	}
	return cmp.Or(status.State.Terminated, &corev1.ContainerStateTerminated{}).StartedAt.Time
}

// JobCondition returns the first of a Job's conditions that is true and has one of the types, or nil.
func JobCondition(job *batchv1.Job, types ...batchv1.JobConditionType) *batchv1.JobCondition {
	for i, condition := range job.Status.Conditions {
		if condition.Status == corev1.ConditionTrue && slices.Contains(types, condition.Type) {
			return &job.Status.Conditions[i]
		}
	}
	return nil
}
