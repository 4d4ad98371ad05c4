package rollout

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

var missingClaim = regexp.MustCompile(`persistentvolumeclaim "([^"]+)" not found`)

const ifOnlySlow = "; if it only needs longer, raise --timeout"

func (v *view) diagnoseAll(pods []*corev1.Pod) []trouble {
	var troubles []trouble
	for _, pod := range pods {
		if found := v.diagnose(pod); found != nil {
			found.pod = pod
			troubles = append(troubles, *found)
		}
	}
	return troubles
}

func tolerated(troubles []trouble) []trouble {
	for i := range troubles {
		troubles[i].patience = forever
	}
	return troubles
}

// diagnose returns what most stands in a Pod's way, or nil if nothing does.
func (v *view) diagnose(pod *corev1.Pod) *trouble {
	switch {
	case pod.Status.Phase == corev1.PodSucceeded:
		return nil
	case pod.Status.Phase == corev1.PodFailed:
		return failedPod(pod)
	case ready(pod):
		return v.unproven(pod)
	case pod.Spec.NodeName == "":
		return v.unscheduled(pod)
	}
	var worst *trouble
	for _, status := range containerStatuses(pod) {
		if found := v.diagnoseContainer(pod, status); found != nil && (worst == nil || found.patience < worst.patience) {
			found.container, worst = status.Name, found
		}
	}
	if worst != nil {
		return worst
	}
	return cmp.Or(v.unmounted(pod), notReady(pod))
}

func containerStatuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

func (v *view) diagnoseContainer(pod *corev1.Pod, status corev1.ContainerStatus) *trouble {
	if status.State.Waiting == nil {
		return v.crash(pod, status)
	}
	reason, message := status.State.Waiting.Reason, status.State.Waiting.Message
	switch reason {
	case "InvalidImageName", "ErrImageNeverPull", "ErrImagePull", "ImagePullBackOff", "RegistryUnavailable", "SignatureValidationFailed":
		return v.imageTrouble(pod, status)
	case "CreateContainerConfigError":
		if found := v.missingConfig(message); found != nil {
			return found
		}
		found := cannotStart(reason, message)
		if strings.Contains(message, "runAsNonRoot") || strings.Contains(message, "non-root policy") {
			found.patience = briefly
		}
		return found
	case "CreateContainerError":
		found := cannotStart(reason, message)
		if strings.Contains(message, "no command specified") {
			found.patience = briefly
		}
		return found
	}
	return v.crash(pod, status)
}

func cannotStart(reason, message string) *trouble {
	return &trouble{
		cause:    causeStart,
		summary:  "the container cannot be created",
		detail:   reason + ": " + message,
		next:     "correct the container's spec",
		patience: forever,
	}
}

func hasRun(status corev1.ContainerStatus) bool {
	return status.State.Running != nil || lastRun(status) != nil
}

func (v *view) unscheduled(pod *corev1.Pod) *trouble {
	found := &trouble{
		summary:  "no node has taken the Pod",
		next:     "lower its requests, loosen its placement rules, or add a node" + ifOnlySlow,
		patience: forever,
	}
	if scheduled := podCondition(pod, corev1.PodScheduled); scheduled != nil {
		found.detail = scheduled.Message
	}
	if claim := missingClaim.FindStringSubmatch(found.detail); claim != nil {
		found.cause, found.absent, found.patience = causeStart, manifest.NewRef(manifest.Claim, pod.Namespace, claim[1]), v.patienceFor(claim[1])
		found.summary, found.next = found.absent.String()+" does not exist", "add it to the overlay, or correct claimName"
	}
	return found
}

func notReady(pod *corev1.Pod) *trouble {
	found := &trouble{summary: "the Pod is not Ready", next: "see `" + describeCommand(podRef(pod)) + "`" + ifOnlySlow, patience: forever}
	status := find(containerStatuses(pod), func(status corev1.ContainerStatus) bool {
		return !status.Ready && status.State.Terminated == nil
	})
	if status == nil {
		if readiness := podCondition(pod, corev1.PodReady); readiness != nil {
			found.detail = readiness.Message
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
	case container.StartupProbe != nil && (status.Started == nil || !*status.Started):
		found.summary, found.next = "the container runs, but its startup probe has not passed", checkProbe
	case container.ReadinessProbe != nil:
		found.summary, found.next = "the container runs, but its readiness probe has not passed", checkProbe
	}
	return found
}

func failedPod(pod *corev1.Pod) *trouble {
	status := find(containerStatuses(pod), func(status corev1.ContainerStatus) bool {
		return status.State.Terminated != nil && status.State.Terminated.ExitCode != 0
	})
	if status == nil || pod.Status.Reason != "" {
		return &trouble{
			cause:   causeStart,
			summary: "the Pod failed",
			detail:  strings.Trim(pod.Status.Reason+": "+pod.Status.Message, ": "),
			next:    "see `" + describeCommand(podRef(pod)) + "`",
		}
	}
	found := ending(pod, *status, status.State.Terminated)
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
