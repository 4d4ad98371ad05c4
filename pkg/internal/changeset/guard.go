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

// Deleter is whoever is about to delete an object: prune, delete or clean-up.
type Deleter struct {
	// Releases are the releases whose objects it may delete.
	Releases []string
	// Unasked is true if no user asked for the object to go, as in clean-up. Then a weaker claim keeps the object too.
	Unasked bool
}

// ReasonToKeep says who else has a claim on a live object, or returns "" if nobody has. It reads only metadata.
func (d Deleter) ReasonToKeep(live metav1.Object) string {
	releases := manifest.Releases(live)
	for _, release := range releases {
		if !slices.Contains(d.Releases, release) {
			return fmt.Sprintf("release %q declares it", release)
		}
	}
	if mark := manifest.KeepMark(live); mark != "" {
		return "it has " + mark
	}
	if len(manifest.OtherTools(live)) > 0 { // Decoding the managed fields is slow, and seldom needed.
		declared := fieldpath.NewSet()
		for _, release := range releases {
			declared = declared.Union(AppliedBy(live.GetManagedFields(), manifest.Manager(release)))
		}
		if tools := ForeignTools(live, declared); len(tools) > 0 {
			return "it is managed by " + tools[0].Name
		}
	}
	switch owners, finalizers := live.GetOwnerReferences(), live.GetFinalizers(); {
	case !d.Unasked:
	case len(owners) > 0:
		return fmt.Sprintf("it is owned by %s/%s", owners[0].Kind, owners[0].Name)
	// A chart that kustomize inflates has this label too, so it counts only where no release has applied the object.
	case live.GetLabels()[manifest.ManagedByLabel] == manifest.Helm && len(releases) == 0:
		return "it is labelled as managed by Helm"
	case len(finalizers) > 0:
		return "it has the finalizer " + finalizers[0]
	}
	return ""
}

// ForeignTools returns the other deploy tools that claim an object. Marks among the declared fields do not count:
// an overlay that was exported from another tool carries them itself.
func ForeignTools(live metav1.Object, declared *fieldpath.Set) []manifest.Tool {
	undeclared := func(field string, marks map[string]string) map[string]string {
		marks = maps.Clone(marks)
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
