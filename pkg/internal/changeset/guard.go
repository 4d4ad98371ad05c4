package changeset

import (
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// ReasonToKeep says why a release must not delete this version of an object that it once shipped.
// It returns "" if it may.
func (e *Entry) ReasonToKeep(live *unstructured.Unstructured, release string) string {
	releases := manifest.Releases(live)
	if other := slices.IndexFunc(releases, func(name string) bool { return name != release }); other >= 0 {
		return fmt.Sprintf("release %q declares it", releases[other])
	}
	if len(releases) == 0 && !e.Bare {
		return "this release does not manage it"
	}
	if tools := ForeignTools(live, AppliedBy(live.GetManagedFields(), manifest.Manager(release))); len(tools) > 0 {
		return tools[0].Name + " manages it"
	}
	if _, keep := live.GetAnnotations()[manifest.KeepAnnotation]; keep {
		return "it has the annotation " + manifest.KeepAnnotation
	}
	return ""
}

// ForeignTools returns the other deploy tools that claim an object. Marks among the declared fields do not count:
// an overlay that was exported from another tool carries them itself.
func ForeignTools(live *unstructured.Unstructured, declared *fieldpath.Set) []manifest.Tool {
	undeclared := func(field string, marks map[string]string) map[string]string {
		maps.DeleteFunc(marks, func(key, _ string) bool { return declared.Has(fieldpath.MakePathOrDie("metadata", field, key)) })
		return marks
	}
	return manifest.OtherTools(&metav1.ObjectMeta{
		Labels:        undeclared("labels", live.GetLabels()),
		Annotations:   undeclared("annotations", live.GetAnnotations()),
		ManagedFields: live.GetManagedFields(),
	})
}

// DataLoss says what deleting an object would destroy beyond the object itself, or "" if nothing.
func DataLoss(live *unstructured.Unstructured) string {
	switch manifest.RefOf(live).GroupKind() {
	case manifest.Namespace:
		return "everything in it"
	case manifest.CRD:
		return "every object of its kind"
	case manifest.Claim, manifest.Volume:
		return "the data on the volume"
	case manifest.StatefulSet:
		if manifest.StringAt(live.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete" {
			return "its claims and their data"
		}
	}
	return ""
}
