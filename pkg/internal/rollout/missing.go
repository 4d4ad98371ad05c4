package rollout

import (
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

// How the kubelet says that a ConfigMap or Secret, or a key of one, does not exist.
var (
	missingSource = regexp.MustCompile(`(?i)(configmap|secret)s? "([^"]+)" not found`)
	missingKey    = regexp.MustCompile(`couldn't find key (\S+) in (ConfigMap|Secret) \S+/(\S+)`)
	missingItem   = regexp.MustCompile(`references non-existent (?:config|secret) key: (\S+)`)
)

// missingConfig returns nil unless the kubelet's message is about a ConfigMap or Secret that is not there.
func (v *view) missingConfig(message string) *problem {
	found := &problem{cause: causeMissingConfig, detail: message, next: "add it to the overlay, correct the name, or mark the reference optional"}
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
	found.grace = v.graceForMissing(name)
	return found
}

// graceForMissing returns how long to wait for a missing object, which something in the release may be about to create.
func (v *view) graceForMissing(name string) time.Duration {
	switch {
	case name != "" && v.release.mentioned()[name], v.release.operators > 0 && v.others.starting:
		return untilTimeout
	case v.release.operators > 0:
		return longGrace
	}
	return shortGrace
}

// unmounted finds what only an event tells: the Pod's status says no more than ContainerCreating.
func (v *view) unmounted(pod *corev1.Pod) *problem {
	if slices.ContainsFunc(workload.ContainerStatuses(pod), hasRun) {
		return nil
	}
	var other *problem
	for _, event := range v.events.about(pod.UID) {
		if event.Reason != "FailedMount" && event.Reason != "FailedAttachVolume" {
			continue
		}
		if found := v.missingConfig(event.Message); found != nil {
			return found
		}
		other = &problem{summary: "a volume cannot be mounted", next: "check the volume and its driver" + ifOnlySlow, grace: untilTimeout}
	}
	return other
}
