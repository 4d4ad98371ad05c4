package rollout

import (
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The kubelet retries every failed pull, so only these answers of a registry are taken as final.
var (
	// A bare "not found" is not enough: containerd says that of its own content store too.
	absentImage = regexp.MustCompile(`(?i)failed to resolve (reference|image).*: not found|manifest unknown|name unknown|no match for platform`)
	deniedPull  = regexp.MustCompile(`(?i)401 Unauthorized|403 Forbidden|: (unauthorized|denied):|pull access denied|` +
		`resource is denied|insufficient_scope|authentication required|no basic auth credentials`)
	// Image references and URLs, which runtimes put in quotes.
	references = regexp.MustCompile(`"[^"\s]*"`)
)

func (v *view) imageProblem(pod *corev1.Pod, status corev1.ContainerStatus) *problem {
	state, image := status.State.Waiting, specOf(pod, status.Name).Image
	found := &problem{
		cause:   causeImage,
		summary: "image " + image + " cannot be pulled",
		detail:  state.Reason + ": " + state.Message,
		next:    "check the image's name and tag, and that it has been pushed",
		grace:   shortGrace,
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
	case absentImage.MatchString(answer), state.Reason == "SignatureValidationFailed":
	case strings.Contains(answer, "no such host"):
		found.next, found.grace = "check the registry's name, and the nodes' DNS", longGrace // Long enough for a second pull.
	case deniedPull.MatchString(answer) && !strings.Contains(answer, "failed to copy"): // A layer's signed URL can expire.
		found.next += "; for a private image, check imagePullSecrets"
		for _, secret := range pod.Spec.ImagePullSecrets {
			found.grace = max(found.grace, v.graceForMissing(secret.Name))
		}
		if v.release.reconfigured(pod, pod.CreationTimestamp.Time) {
			found.grace = untilTimeout
		}
	default:
		found.next, found.grace = "check the image's name, and that the nodes can reach the registry"+ifOnlySlow, untilTimeout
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
