package rollout

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

func judgeReplicaSet(v *view, set *appsv1.ReplicaSet) verdict {
	want, status := ptr.Deref(set.Spec.Replicas, 1), set.Status
	if want == 0 && status.Replicas == 0 {
		return scaledToZero()
	}
	if status.ObservedGeneration < set.Generation {
		return unobserved()
	}
	pods := v.activePods()
	if status.Replicas != want || status.AvailableReplicas < want || !v.podsAgree(pods, want) {
		problems := append(v.diagnoseAll(pods), v.replicaFailure(status.Conditions, false)...)
		return waiting("%d/%d available", status.AvailableReplicas, want).because(problems...)
	}
	result := done("%d/%d ready", want, want)
	if set.Generation > 1 {
		return result.unchecked("this kind never replaces its Pods, so they may be from an earlier template")
	}
	return result
}

// judgeReplicationController treats it as the ReplicaSet that it is in all but name.
func judgeReplicationController(v *view, controller *corev1.ReplicationController) verdict {
	set := &appsv1.ReplicaSet{ObjectMeta: controller.ObjectMeta, Spec: appsv1.ReplicaSetSpec{Replicas: controller.Spec.Replicas}}
	if twin, err := manifest.As[struct {
		Status appsv1.ReplicaSetStatus `json:"status"`
	}](v.live); err == nil {
		set.Status = twin.Status
	}
	return judgeReplicaSet(v, set)
}
