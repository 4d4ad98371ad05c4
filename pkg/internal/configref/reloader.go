package configref

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

const (
	stakaterDomain = "reloader.stakater.com/"
	waveAnnotation = "wave.pusher.com/update-on-config-change"
)

// Reloader names the controller that is asked, by annotation, to roll a workload when a ConfigMap or Secret changes.
// It returns "" if there is none. pod is the workload's Pod template, or one of its Pods.
func Reloader(workload metav1.Object, pod *corev1.PodTemplateSpec, source *unstructured.Unstructured) string {
	ref := manifest.RefOf(source)
	used := slices.ContainsFunc(InPod(&pod.Spec), func(r Reference) bool {
		return r.Via != Credentials && r.Source(workload.GetNamespace()) == ref
	})
	switch {
	case ref.Namespace != workload.GetNamespace():
	case stakaterReloads(workload.GetAnnotations(), pod.Annotations, source, used):
		return "Reloader"
	case used && workload.GetAnnotations()[waveAnnotation] == "true":
		return "Wave"
	}
	return ""
}

// ReloaderPause returns for how long Reloader has paused a Deployment, to gather several changes into one rollout.
func ReloaderPause(deployment metav1.Object) (period string, paused bool) {
	marks := deployment.GetAnnotations()
	period = marks["deployment."+stakaterDomain+"pause-period"]
	return period, period != "" && marks["deployment."+stakaterDomain+"paused-at"] != ""
}

// stakaterReloads follows Stakater's Reloader with its default flags.
func stakaterReloads(onWorkload, onPod map[string]string, source *unstructured.Unstructured, used bool) bool {
	kind, onSource := strings.ToLower(source.GetKind()), source.GetAnnotations()
	excluded := splitList(onWorkload[kind+"s.exclude."+stakaterDomain+"reload"])
	if onSource[stakaterDomain+"ignore"] == "true" || slices.Contains(excluded, source.GetName()) {
		return false
	}
	byName, search := kind+"."+stakaterDomain+"reload", stakaterDomain+"search"
	auto, autoForKind := stakaterDomain+"auto", kind+"."+stakaterDomain+"auto"
	marks := onPod // The template's annotations count only if the workload has none.
	for _, key := range []string{byName, search, auto, autoForKind} {
		if _, ok := onWorkload[key]; ok {
			marks = onWorkload
		}
	}
	named := slices.ContainsFunc(splitList(marks[byName]), func(pattern string) bool {
		matches, _ := regexp.MatchString("^"+pattern+"$", source.GetName()) // Reloader skips a bad pattern too.
		return matches
	})
	found := marks[search] == "true" && onSource[stakaterDomain+"match"] == "true"
	return named || used && (found || isTrue(marks[auto]) || isTrue(marks[autoForKind]))
}

func splitList(text string) []string {
	items := strings.Split(text, ",")
	for i, item := range items {
		items[i] = strings.TrimSpace(item)
	}
	return items
}

func isTrue(text string) bool {
	value, _ := strconv.ParseBool(text)
	return value
}
