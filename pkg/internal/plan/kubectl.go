package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// takeFromKubectl splits an object's managed fields into the fields that kubectl apply declared, and the other owners.
func takeFromKubectl(entry *changeset.Entry, managed []metav1.ManagedFieldsEntry) (others []metav1.ManagedFieldsEntry, taken *fieldpath.Set) {
	taken = fieldpath.NewSet()
	last := lastApplied(entry)
	for _, owner := range managed {
		fields := changeset.Fields(owner)
		clientSide := last != nil && isClientSide(owner, fields)
		switch {
		case !clientSide && !isKubectl(owner):
			others = append(others, owner)
		case entry.Is(manifest.Namespace):
			// It may be shared, and other overlays may have applied labels to it.
			ours := declaredIn(entry.Desired.Object, fields.Leaves())
			others, taken = append(others, changeset.WithFields(owner, fields.Difference(ours))), taken.Union(ours)
		case clientSide:
			// Such a manager also owns the defaults of its day. To set those anew could restart Pods.
			taken = taken.Union(declaredIn(last, fields))
			taken.Insert(lastAppliedPath())
		default:
			taken = taken.Union(withStringDataAsData(fields, entry))
		}
	}
	return others, taken
}

// handoverOfUntracked is for an object that kubectl applied, and whose managed fields are lost, as after a restore.
// The result of a dry-run has them again, under the name before-first-apply.
func handoverOfUntracked(entry *changeset.Entry, result *unstructured.Unstructured, manager string) []metav1.ManagedFieldsEntry {
	managed := result.GetManagedFields()
	_, taken := takeFromKubectl(entry, managed)
	if taken.Empty() {
		return entry.Handover
	}
	fields := taken.Union(changeset.AppliedBy(managed, manager)).Union(changeset.AppliedBy(entry.Handover, manager))
	return []metav1.ManagedFieldsEntry{changeset.Applying(manager, result.GetAPIVersion(), fields)}
}

func isKubectl(owner metav1.ManagedFieldsEntry) bool {
	return owner.Manager == "kubectl-client-side-apply" || owner.Manager == "kubectl-last-applied" ||
		changeset.IsApplyBy(owner, "kubectl")
}

// isClientSide recognises client-side apply under whichever name, and whoever made the object before it: a field that
// an apply restates without changing it stays with them.
func isClientSide(owner metav1.ManagedFieldsEntry, fields *fieldpath.Set) bool {
	names := []string{"kubectl-client-side-apply", "kubectl-create", "before-first-apply"}
	return owner.Operation == metav1.ManagedFieldsOperationUpdate && owner.Subresource == "" &&
		(slices.Contains(names, owner.Manager) || fields.Has(lastAppliedPath()))
}

func mayBeKubectls(entry *changeset.Entry) bool {
	return lastApplied(entry) != nil || slices.ContainsFunc(manifest.Managers(entry.Live), isKubectl)
}

// lastApplied returns the manifest that kubectl last applied, or nil if it has left none.
func lastApplied(entry *changeset.Entry) map[string]any {
	var content map[string]any
	text := manifest.StringAt(entry.Live.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	if text == "" || utiljson.Unmarshal([]byte(text), &content) != nil || entry.Is(manifest.Secret) && foldStringData(content) != nil {
		return nil
	}
	return content
}

func lastAppliedPath() fieldpath.Path {
	return fieldpath.MakePathOrDie("metadata", "annotations", corev1.LastAppliedConfigAnnotation)
}

// declaredIn returns those of the fields that a manifest has.
func declaredIn(content map[string]any, fields *fieldpath.Set) *fieldpath.Set {
	declared := fieldpath.NewSet()
	for path := range fields.All() {
		if _, _, found := changeset.Locate(content, path); found {
			declared.Insert(path)
		}
	}
	return declared
}

// withStringDataAsData lets whoever applied a Secret's stringData own the keys of data that it became.
func withStringDataAsData(fields *fieldpath.Set, entry *changeset.Entry) *fieldpath.Set {
	if !entry.Is(manifest.Secret) {
		return fields
	}
	for key := range manifest.MapAt(entry.Live.Object, "data") {
		if fields.Has(fieldpath.MakePathOrDie("stringData", key)) {
			fields.Insert(fieldpath.MakePathOrDie("data", key))
		}
	}
	return fields
}
