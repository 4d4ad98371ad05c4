package podio

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/configref"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
)

// Container names one container of a Pod.
type Container struct {
	Pod  *corev1.Pod
	Name string
}

// Status returns the container's status, which is empty until the kubelet has reported one.
func (c Container) Status() corev1.ContainerStatus {
	pod := c.Pod.Status
	for _, status := range slices.Concat(pod.ContainerStatuses, pod.InitContainerStatuses, pod.EphemeralContainerStatuses) {
		if status.Name == c.Name {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

// FindPort returns the number of a Pod's port, and the container that declares it, if one does.
// A number needs no declaring; ok is false for a name that no container has.
func FindPort(spec *corev1.PodSpec, port intstr.IntOrString) (number int32, container string, ok bool) {
	for _, candidate := range configref.Containers(spec) {
		for _, declared := range candidate.Ports {
			if port == intstr.FromString(declared.Name) || port == intstr.FromInt32(declared.ContainerPort) {
				return declared.ContainerPort, candidate.Name, true
			}
		}
	}
	return port.IntVal, "", port.Type == intstr.Int
}

// Reread reads a Pod again. It returns nil if the Pod has gone or is going, and the same Pod if it cannot tell.
func Reread(ctx context.Context, cluster *kube.Cluster, pod *corev1.Pod) *corev1.Pod {
	now, err := cluster.Typed.CoreV1().Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err), err == nil && (now.UID != pod.UID || now.DeletionTimestamp != nil):
		return nil
	case err != nil:
		return pod
	}
	return now
}
