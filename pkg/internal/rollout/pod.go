package rollout

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// How the kubelet says that a ConfigMap or Secret, or a key of one, does not exist.
var (
	missingSource = regexp.MustCompile(`(?i)(configmap|secret)s? "([^"]+)" not found`)
	missingKey    = regexp.MustCompile(`couldn't find key (\S+) in (ConfigMap|Secret) \S+/(\S+)`)
	missingItem   = regexp.MustCompile(`references non-existent (?:config|secret) key: (\S+)`)
)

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
		return unscheduled(pod)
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

// missingConfig returns nil unless the kubelet's message is about a ConfigMap or Secret that is not there.
func (v *view) missingConfig(message string) *trouble {
	found := &trouble{cause: causeMissingConfig, detail: message, next: "add it to the overlay, correct the name, or mark the reference optional"}
	var name string
	if match := missingSource.FindStringSubmatch(message); match != nil {
		kind := "Secret"
		if strings.EqualFold(match[1], "ConfigMap") {
			kind = "ConfigMap"
		}
		name, found.summary = match[2], kind+"/"+match[2]+" does not exist"
	} else if match := missingKey.FindStringSubmatch(message); match != nil {
		name, found.summary = match[3], "key "+match[1]+" is missing from "+match[2]+"/"+match[3]
	} else if match := missingItem.FindStringSubmatch(message); match != nil {
		found.summary = "key " + match[1] + " is missing from the source of a volume"
	} else {
		return nil
	}
	found.patience = v.patienceFor(name)
	return found
}

// patienceFor returns how long to wait for a missing object, which something in the release may be about to create.
func (v *view) patienceFor(name string) time.Duration {
	switch {
	case name != "" && v.release.mentioned()[name], v.release.operators > 0 && v.others.starting:
		return forever
	case v.release.operators > 0:
		return awhile
	}
	return briefly
}

// unmounted finds what only an event tells: the Pod's status says no more than ContainerCreating.
func (v *view) unmounted(pod *corev1.Pod) *trouble {
	if slices.ContainsFunc(containerStatuses(pod), hasRun) {
		return nil
	}
	var other *trouble
	for _, event := range v.events.about(pod.UID) {
		if event.Reason != "FailedMount" && event.Reason != "FailedAttachVolume" {
			continue
		}
		if found := v.missingConfig(event.Message); found != nil {
			return found
		}
		other = &trouble{summary: "a volume cannot be mounted", next: "check the volume and its driver" + ifOnlySlow, patience: forever}
	}
	return other
}

func hasRun(status corev1.ContainerStatus) bool {
	return status.State.Running != nil || lastRun(status) != nil
}

func unscheduled(pod *corev1.Pod) *trouble {
	found := &trouble{
		summary:  "no node has taken the Pod",
		next:     "lower its requests, loosen its placement rules, or add a node" + ifOnlySlow,
		patience: forever,
	}
	if scheduled := podCondition(pod, corev1.PodScheduled); scheduled != nil {
		found.detail = scheduled.Message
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
