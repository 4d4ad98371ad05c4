package manifest

import corev1 "k8s.io/api/core/v1"

// WorkloadPod is a live Pod, with the rendered object that it belongs to. A bare Pod belongs to itself.
type WorkloadPod struct {
	*corev1.Pod
	Workload Ref
}
