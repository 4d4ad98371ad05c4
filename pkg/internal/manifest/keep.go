package manifest

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// KeepAnnotation stops kz from ever deleting an object, whatever its value.
	KeepAnnotation = "kubectl-kz/keep"

	argoSyncOptions    = "argocd.argoproj.io/sync-options"
	helmResourcePolicy = "helm.sh/resource-policy"
	fluxForce          = "kustomize.toolkit.fluxcd.io/force"
	fluxPrune          = "kustomize.toolkit.fluxcd.io/prune"
)

// KeepMark names the mark that forbids deleting an object, as in "the annotation kubectl-kz/keep", or returns "".
// The marks of Argo CD, Helm and Flux count as kz's own does.
func KeepMark(object metav1.Object) string {
	annotations := object.GetAnnotations()
	if _, ok := annotations[KeepAnnotation]; ok {
		return "the annotation " + KeepAnnotation
	}
	for option := range strings.SplitSeq(annotations[argoSyncOptions], ",") {
		if isWord(option, "Prune=false") || isWord(option, "Delete=false") {
			return "the annotation " + argoSyncOptions + ": " + strings.TrimSpace(option)
		}
	}
	switch {
	case isWord(annotations[helmResourcePolicy], "keep"):
		return "the annotation " + helmResourcePolicy + ": keep"
	case isWord(annotations[fluxPrune], "disabled"):
		return "the annotation " + fluxPrune + ": disabled"
	case isWord(object.GetLabels()[fluxPrune], "disabled"):
		return "the label " + fluxPrune + ": disabled"
	}
	return ""
}

// HasReplaceMark reports whether Argo CD or Flux would delete and recreate an object that cannot be updated.
func HasReplaceMark(object metav1.Object) bool {
	annotations := object.GetAnnotations()
	hasOption := func(option string) bool {
		return slices.ContainsFunc(strings.Split(annotations[argoSyncOptions], ","), func(each string) bool { return isWord(each, option) })
	}
	return hasOption("Force=true") && hasOption("Replace=true") ||
		isWord(annotations[fluxForce], "enabled") || isWord(object.GetLabels()[fluxForce], "enabled")
}

func isWord(value, word string) bool { return strings.EqualFold(strings.TrimSpace(value), word) }
