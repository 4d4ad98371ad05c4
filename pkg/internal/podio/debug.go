package podio

import (
	"cmp"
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
	"k8s.io/utils/ptr"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/configref"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
)

const (
	// DebuggerVariable is set in each debugger, and so tells its processes from its target's.
	DebuggerVariable = "KZ_DEBUG_CONTAINER"

	debuggerPrefix = "kz-debug-"
	// An ephemeral container cannot be removed, so it ends by itself. Until half-time, later runs use it again.
	debuggerLife         = time.Hour
	debuggerStartTimeout = time.Minute
	debuggerPoll         = 200 * time.Millisecond
	// A debugger that ends this soon never ran its command.
	debuggerFailsWithin = 5 * time.Second
	// nonRootUser is the user of the distroless "nonroot" images.
	nonRootUser int64 = 65532
)

// ErrPodGone is for a Pod that was deleted, or is being deleted.
var ErrPodGone = errors.New("the Pod went away during the check")

// DebuggerPath returns where a debugger has a file of one of its target's config volumes.
func DebuggerPath(volume, file string) string { return path.Join("/kz", volume, file) }

// EnsureDebugger returns a running ephemeral container that shares a container's processes and config volumes.
// It adds one to the Pod, unless an earlier run has.
func EnsureDebugger(ctx context.Context, cluster *kube.Cluster, target Container, image string) (Container, error) {
	ctx, cancel := context.WithTimeout(ctx, debuggerStartTimeout)
	defer cancel()
	if target.Pod = Reread(ctx, cluster, target.Pod); target.Pod == nil {
		return Container{}, ErrPodGone
	}
	debugger, found := existingDebugger(target, image)
	if !found {
		spec := newDebugger(target, image)
		if err := addDebugger(ctx, cluster, target.Pod, spec); err != nil {
			return Container{}, err
		}
		debugger = Container{target.Pod, spec.Name}
	}
	for {
		switch state := debugger.Status().State; {
		case state.Running != nil:
			return debugger, nil
		case state.Terminated != nil:
			return Container{}, fmt.Errorf("debug image %s stopped at once; it needs sleep and cat", image)
		case state.Waiting != nil && !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, state.Waiting.Reason):
			return Container{}, fmt.Errorf("debug image %s cannot start: %s", image, state.Waiting.Reason)
		case kube.Sleep(ctx, debuggerPoll) != nil:
			return Container{}, fmt.Errorf("debug image %s did not start in %s", image, debuggerStartTimeout)
		}
		if debugger.Pod = Reread(ctx, cluster, debugger.Pod); debugger.Pod == nil {
			return Container{}, ErrPodGone
		}
	}
}

// existingDebugger also returns one that cannot start. Another would fail in the same way, and stay in the Pod too.
func existingDebugger(target Container, image string) (Container, bool) {
	for _, spec := range slices.Backward(target.Pod.Spec.EphemeralContainers) {
		marked := slices.ContainsFunc(spec.Env, func(variable corev1.EnvVar) bool { return variable.Name == DebuggerVariable })
		if !marked || spec.TargetContainerName != target.Name || spec.Image != image {
			continue
		}
		debugger := Container{target.Pod, spec.Name}
		switch state := debugger.Status().State; {
		case state.Running != nil:
			// One that is older than its target's last restart sees the processes of the container before.
			current := target.Status().State.Running
			outdated := current != nil && state.Running.StartedAt.Before(&current.StartedAt)
			return debugger, !outdated && time.Since(state.Running.StartedAt.Time) < debuggerLife/2
		case state.Terminated != nil:
			return debugger, neverRan(state.Terminated)
		}
		return debugger, true
	}
	return Container{}, false
}

func neverRan(end *corev1.ContainerStateTerminated) bool {
	const killed = 137 // With its target, whose processes it shares.
	return end.Reason == "StartError" || end.ExitCode != killed && end.FinishedAt.Sub(end.StartedAt.Time) < debuggerFailsWithin
}

func newDebugger(target Container, image string) corev1.EphemeralContainer {
	spec := &target.Pod.Spec
	containers := configref.Containers(spec)
	original := containers[slices.IndexFunc(containers, func(c *corev1.Container) bool { return c.Name == target.Name })]
	debugger := corev1.EphemeralContainer{TargetContainerName: target.Name}
	debugger.Name, debugger.Image = debuggerPrefix+rand.String(5), image
	debugger.Command = []string{"sleep", strconv.Itoa(int(debuggerLife.Seconds()))}
	debugger.Env = []corev1.EnvVar{{Name: DebuggerVariable, Value: "true"}}
	debugger.SecurityContext = securityContextLike(original, spec.SecurityContext, target.Status())
	for i, volume := range spec.Volumes {
		mounted := slices.ContainsFunc(original.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume.Name })
		if mounted && configref.HoldsConfig(&spec.Volumes[i]) {
			mount := corev1.VolumeMount{Name: volume.Name, MountPath: DebuggerPath(volume.Name, ""), ReadOnly: true}
			debugger.VolumeMounts = append(debugger.VolumeMounts, mount)
		}
	}
	return debugger
}

// securityContextLike passes the same admission as the target. Only the target's own user may read its process's files.
func securityContextLike(original *corev1.Container, pod *corev1.PodSecurityContext, status corev1.ContainerStatus) *corev1.SecurityContext {
	security, pod := cmp.Or(original.SecurityContext.DeepCopy(), &corev1.SecurityContext{}), cmp.Or(pod, &corev1.PodSecurityContext{})
	security.Privileged = nil
	switch user := status.User; {
	case user != nil && user.Linux != nil:
		security.RunAsUser, security.RunAsGroup = &user.Linux.UID, &user.Linux.GID
	case cmp.Or(security.RunAsUser, pod.RunAsUser) == nil && ptr.Deref(cmp.Or(security.RunAsNonRoot, pod.RunAsNonRoot), false):
		// Only the image names the user, and older nodes do not report it. The kubelet would refuse a debugger that runs as root.
		security.RunAsUser, security.RunAsGroup = new(nonRootUser), cmp.Or(security.RunAsGroup, pod.RunAsGroup, new(nonRootUser))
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
