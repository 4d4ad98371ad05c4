package rollout

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubectl/pkg/util/podutils"
	"k8s.io/utils/ptr"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

var missingClaim = regexp.MustCompile(`persistentvolumeclaim "([^"]+)" not found`)

const ifOnlySlow = "; if it only needs longer, raise --timeout"

func (v *view) diagnoseAll(pods []*corev1.Pod) []problem {
	var problems []problem
	for _, pod := range pods {
		if found := v.diagnose(pod); found != nil {
			found.pod = pod
			problems = append(problems, *found)
		}
	}
	return problems
}

func tolerated(problems []problem) []problem {
	for i := range problems {
		problems[i].grace = untilTimeout
	}
	return problems
}

// diagnose returns what most stands in a Pod's way, or nil if nothing does.
func (v *view) diagnose(pod *corev1.Pod) *problem {
	switch {
	case pod.Status.Phase == corev1.PodSucceeded:
		return nil
	case pod.Status.Phase == corev1.PodFailed:
		return failedPod(pod)
	case podutils.IsPodReady(pod):
		return v.recentCrash(pod)
	case pod.Spec.NodeName == "":
		return v.unscheduled(pod)
	}
	var worst *problem
	for _, status := range workload.ContainerStatuses(pod) {
		if found := v.diagnoseContainer(pod, status); found != nil && (worst == nil || found.grace < worst.grace) {
			found.container, worst = status.Name, found
		}
	}
	if worst != nil {
		return worst
	}
	return cmp.Or(v.unmounted(pod), notReady(pod))
}

func (v *view) diagnoseContainer(pod *corev1.Pod, status corev1.ContainerStatus) *problem {
	if status.State.Waiting == nil {
		return v.crash(pod, status)
	}
	reason, message := status.State.Waiting.Reason, status.State.Waiting.Message
	switch reason {
	case "InvalidImageName", "ErrImageNeverPull", "ErrImagePull", "ImagePullBackOff", "RegistryUnavailable", "SignatureValidationFailed":
		return v.imageProblem(pod, status)
	case "CreateContainerConfigError":
		if found := v.missingConfig(message); found != nil {
			return found
		}
		found := cannotStart(reason, message)
		if strings.Contains(message, "runAsNonRoot") || strings.Contains(message, "non-root policy") {
			found.grace = shortGrace
		}
		return found
	case "CreateContainerError":
		found := cannotStart(reason, message)
		if strings.Contains(message, "no command specified") {
			found.grace = shortGrace
		}
		return found
	}
	return v.crash(pod, status)
}

func cannotStart(reason, message string) *problem {
	return &problem{
		cause:   causeStart,
		summary: "the container cannot be created",
		detail:  reason + ": " + message,
		next:    "correct the container's spec",
		grace:   untilTimeout,
	}
}

func hasRun(status corev1.ContainerStatus) bool {
	return status.State.Running != nil || lastRun(status) != nil
}

func (v *view) unscheduled(pod *corev1.Pod) *problem {
	found := &problem{
		summary: "no node has taken the Pod",
		next:    "lower its requests, relax its placement rules, or add a node" + ifOnlySlow,
		grace:   untilTimeout,
	}
	if scheduled := podCondition(pod, corev1.PodScheduled); scheduled != nil {
		found.detail = scheduled.Message
	}
	if claim := missingClaim.FindStringSubmatch(found.detail); claim != nil {
		found.cause, found.absent, found.grace = causeStart, manifest.NewRef(manifest.Claim, pod.Namespace, claim[1]), v.graceForMissing(claim[1])
		found.summary, found.next = found.absent.String()+" does not exist", "add it to the overlay, or correct claimName"
	}
	return found
}

func notReady(pod *corev1.Pod) *problem {
	found := &problem{summary: "the Pod is not Ready", next: "see `" + describeCommand(podRef(pod)) + "`" + ifOnlySlow, grace: untilTimeout}
	status := find(workload.ContainerStatuses(pod), func(status corev1.ContainerStatus) bool {
		return !status.Ready && status.State.Terminated == nil
	})
	if status == nil {
		if ready := podCondition(pod, corev1.PodReady); ready != nil {
			found.detail = ready.Message
		}
		return found
	}
	found.container = status.Name
	const checkProbe = "check the probe's port and path against what the app serves" + ifOnlySlow
	switch container := specOf(pod, status.Name); {
	case status.State.Running == nil:
		found.summary = "the container has not started"
	case runsToCompletion(pod, status.Name):
		found.summary = "the container has not finished"
	case container.StartupProbe != nil && !ptr.Deref(status.Started, false):
		found.summary, found.next = "the container runs, but its startup probe has not passed", checkProbe
	case container.ReadinessProbe != nil:
		found.summary, found.next = "the container runs, but its readiness probe has not passed", checkProbe
	}
	return found
}

func failedPod(pod *corev1.Pod) *problem {
	status := find(workload.ContainerStatuses(pod), func(status corev1.ContainerStatus) bool {
		return status.State.Terminated != nil && status.State.Terminated.ExitCode != 0
	})
	if status == nil || pod.Status.Reason != "" {
		return &problem{
			cause:   causeStart,
			summary: "the Pod failed",
			detail:  strings.Trim(pod.Status.Reason+": "+pod.Status.Message, ": "),
			next:    "see `" + describeCommand(podRef(pod)) + "`",
		}
	}
	found := terminationProblem(pod, *status, status.State.Terminated)
	found.container = status.Name
	return found
}

func specOf(pod *corev1.Pod, name string) *corev1.Container {
	named := func(container corev1.Container) bool { return container.Name == name }
	return cmp.Or(find(pod.Spec.Containers, named), find(pod.Spec.InitContainers, named), &corev1.Container{})
}

func isInit(pod *corev1.Pod, name string) bool {
	return slices.ContainsFunc(pod.Spec.InitContainers, func(container corev1.Container) bool { return container.Name == name })
}

// runsToCompletion reports whether the container is meant to exit: an init container that is no sidecar, or a Job's.
func runsToCompletion(pod *corev1.Pod, name string) bool {
	if policy := specOf(pod, name).RestartPolicy; policy != nil {
		return *policy != corev1.ContainerRestartPolicyAlways
	}
	return isInit(pod, name) || pod.Spec.RestartPolicy == corev1.RestartPolicyNever || pod.Spec.RestartPolicy == corev1.RestartPolicyOnFailure
}
