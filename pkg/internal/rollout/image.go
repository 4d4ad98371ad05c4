package rollout

import (
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

var (
	absentImage = regexp.MustCompile(`(?i): not found|manifest unknown|no match for platform`)
	// A registry that is busy or out of reach may answer the kubelet's next try.
	passingPullError = regexp.MustCompile(`(?i)timeout|timed out|deadline exceeded|context canceled|connection (refused|reset)|` +
		`unreachable|no route to host|\bEOF\b|too ?many ?requests|rate limit|QPS exceeded|temporar|try again|server misbehaving|` +
		`internal server error|bad gateway|service unavailable|RegistryUnavailable|no space left`)
	deniedPull = regexp.MustCompile(`(?i)unauthorized|denied|forbidden|authoriz|authenticat|credentials`)
	// Image references and URLs, which runtimes put in quotes.
	references = regexp.MustCompile(`"[^"\s]*"`)
)

func (v *view) imageTrouble(pod *corev1.Pod, status corev1.ContainerStatus) *trouble {
	state, image := status.State.Waiting, specOf(pod, status.Name).Image
	found := &trouble{
		cause:    causeImage,
		summary:  "image " + image + " cannot be pulled",
		detail:   state.Reason + ": " + state.Message,
		next:     "check the image's name and tag, and that it has been pushed",
		patience: briefly,
	}
	switch state.Reason {
	case "InvalidImageName":
		found.summary, found.next = image+" is not a valid image name", "correct the name; nothing expands a variable in it"
		return found
	case "ErrImageNeverPull":
		found.summary, found.next = "image "+image+" is not on the node", "load it there, or change imagePullPolicy from Never"
		return found
	}
	// The image's own name must not pass for the registry's answer.
	switch answer := references.ReplaceAllString(found.detail+v.lastPullError(pod, image), ""); {
	case absentImage.MatchString(answer):
	case passingPullError.MatchString(answer):
		found.next, found.patience = "check that the nodes can reach the registry"+ifOnlySlow, forever
	case deniedPull.MatchString(answer):
		found.next += "; for a private image, check imagePullSecrets"
		for _, secret := range pod.Spec.ImagePullSecrets {
			found.patience = max(found.patience, v.patienceFor(secret.Name))
		}
		if v.release.reconfigured(pod, pod.CreationTimestamp.Time) {
			found.patience = forever
		}
	}
	return found
}

// lastPullError is needed since, during a back-off, older kubelets leave the cause out of the status.
func (v *view) lastPullError(pod *corev1.Pod, image string) string {
	for _, event := range v.events.about(pod.UID) {
		if strings.HasPrefix(event.Message, `Failed to pull image "`+image+`"`) {
			return " " + event.Message
		}
	}
	return ""
}
