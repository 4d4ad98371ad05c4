package podio

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/configref"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
)

const (
	debuggerPrefix = "kz-debug-"
	// An ephemeral container cannot be removed, so it ends by itself. Until half-time, later runs use it again.
	debuggerLife         = time.Hour
	debuggerStartTimeout = time.Minute
	debuggerPoll         = 200 * time.Millisecond
)

// DebuggerPath returns where a debugger has a file of one of its target's config volumes.
func DebuggerPath(volume, file string) string { return path.Join("/kz", volume, file) }

// Debugger returns a running ephemeral container that shares a container's processes and config volumes.
func Debugger(ctx context.Context, cluster *kube.Cluster, target Container, image string) (Container, error) {
	ctx, cancel := context.WithTimeout(ctx, debuggerStartTimeout)
	defer cancel()
	pod := Refresh(ctx, cluster, target.Pod)
	if pod == nil {
		return Container{}, errors.New("the Pod has gone")
	}
	target.Pod = pod
	if name, ok := runningDebugger(target, image); ok {
		return Container{pod, name}, nil
	}
	debugger := newDebugger(target, image)
	if err := addDebugger(ctx, cluster, pod, debugger); err != nil {
		return Container{}, err
	}
	for kube.Sleep(ctx, debuggerPoll) == nil {
		if pod = Refresh(ctx, cluster, pod); pod == nil {
			return Container{}, errors.New("the Pod has gone")
		}
		switch state := (Container{pod, debugger.Name}).Status().State; {
		case state.Running != nil:
			return Container{pod, debugger.Name}, nil
		case state.Terminated != nil:
			return Container{}, fmt.Errorf("debug image %s stopped at once; it needs sleep and cat", image)
		case state.Waiting != nil && !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, state.Waiting.Reason):
			return Container{}, fmt.Errorf("debug image %s cannot start: %s", image, state.Waiting.Reason)
		}
	}
	return Container{}, fmt.Errorf("debug image %s did not start in %s", image, debuggerStartTimeout)
}

func runningDebugger(target Container, image string) (name string, ok bool) {
	for _, candidate := range target.Pod.Spec.EphemeralContainers {
		running := Container{target.Pod, candidate.Name}.Status().State.Running
		if strings.HasPrefix(candidate.Name, debuggerPrefix) && candidate.TargetContainerName == target.Name &&
			candidate.Image == image && running != nil && time.Since(running.StartedAt.Time) < debuggerLife/2 {
			return candidate.Name, true
		}
	}
	return "", false
}

func newDebugger(target Container, image string) corev1.EphemeralContainer {
	spec := &target.Pod.Spec
	containers := configref.Containers(spec)
	original := containers[slices.IndexFunc(containers, func(c *corev1.Container) bool { return c.Name == target.Name })]
	debugger := corev1.EphemeralContainer{TargetContainerName: target.Name}
	debugger.Name, debugger.Image = debuggerPrefix+rand.String(5), image
	debugger.Command = []string{"sleep", strconv.Itoa(int(debuggerLife.Seconds()))}
	debugger.SecurityContext = securityLike(original, target.Status())
	for i, volume := range spec.Volumes {
		mounted := slices.ContainsFunc(original.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume.Name })
		if mounted && configref.HoldsConfig(&spec.Volumes[i]) {
			mount := corev1.VolumeMount{Name: volume.Name, MountPath: DebuggerPath(volume.Name, ""), ReadOnly: true}
			debugger.VolumeMounts = append(debugger.VolumeMounts, mount)
		}
	}
	return debugger
}

// securityLike passes the same admission as the target. Only the target's own user may read its process's files.
func securityLike(original *corev1.Container, status corev1.ContainerStatus) *corev1.SecurityContext {
	security := &corev1.SecurityContext{}
	if original.SecurityContext != nil {
		security = original.SecurityContext.DeepCopy()
		security.Privileged = nil
	}
	if user := status.User; user != nil && user.Linux != nil {
		security.RunAsUser, security.RunAsGroup = &user.Linux.UID, &user.Linux.GID
	}
	return security
}

func addDebugger(ctx context.Context, cluster *kube.Cluster, pod *corev1.Pod, debugger corev1.EphemeralContainer) error {
	before, after := &corev1.Pod{}, &corev1.Pod{}
	before.Spec.EphemeralContainers = pod.Spec.EphemeralContainers
	after.Spec.EphemeralContainers = append(slices.Clone(pod.Spec.EphemeralContainers), debugger)
	after.UID = pod.UID // It keeps the patch from a successor of the same name.
	from, _ := json.Marshal(before)
	to, _ := json.Marshal(after)
	patch, err := strategicpatch.CreateTwoWayMergePatch(from, to, pod)
	if err != nil {
		return err
	}
	_, err = cluster.Typed.CoreV1().Pods(pod.Namespace).
		Patch(ctx, pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{FieldManager: "kz-debug"}, "ephemeralcontainers")
	if apierrors.IsForbidden(err) && strings.Contains(err.Error(), "cannot patch") {
		return errors.New("adding a debug container (patch on pods/ephemeralcontainers) is forbidden")
	} else if err != nil {
		return fmt.Errorf("adding a debug container: %w", err)
	}
	return nil
}
