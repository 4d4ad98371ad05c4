package plan

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// foreignOwner names the other release or deploy tool that an object belongs to, or returns "".
func foreignOwner(entry *changeset.Entry, release string) string {
	releases, tools := otherOwners(entry, release)
	switch {
	case len(releases) > 0:
		return fmt.Sprintf("the release %q", releases[0])
	case len(tools) > 0:
		return tools[0].Name
	}
	return ""
}

func otherOwners(entry *changeset.Entry, release string) (releases []string, tools []manifest.Tool) {
	if entry.Is(manifest.Namespace) {
		return nil, nil
	}
	declared := fieldpath.NewSet()
	for _, field := range []string{"labels", "annotations"} {
		for key := range manifest.MapAt(entry.Desired.Object, "metadata", field) {
			declared.Insert(fieldpath.MakePathOrDie("metadata", field, key))
		}
	}
	if len(manifest.OtherTools(entry.Live)) > 0 {
		ours := changeset.AppliedBy(entry.Live.GetManagedFields(), manifest.Manager(release))
		tools = changeset.ForeignTools(entry.Live, declared.Union(ours))
	}
	return slices.DeleteFunc(manifest.Releases(entry.Live), func(name string) bool { return name == release }), tools
}

// handover returns the managed fields under which an apply does what the overlay means, or nil if the live ones do.
//
// An apply removes only the fields that its manager owns. So the release is given what kubectl applied, the marks of
// an owner that it adopts the object from, and defaults that are in its way. An adopted object's other fields stay.
func handover(entry *changeset.Entry, release string) []metav1.ManagedFieldsEntry {
	manager := manifest.Manager(release)
	releases, tools := otherOwners(entry, release)
	claimed := obstructingDefaults(entry)
	var evicted []string
	for _, other := range releases {
		evicted = append(evicted, manifest.Manager(other))
	}
	for _, tool := range tools {
		evicted = append(evicted, tool.Managers...)
		claimed = claimed.Union(marks(entry, tool))
	}

	if len(evicted) == 0 && claimed.Empty() && !mayBeKubectls(entry) {
		return nil
	}

	managed := entry.Live.GetManagedFields()
	var others []metav1.ManagedFieldsEntry
	moved := false
	for _, owner := range managed {
		switch {
		case changeset.IsApplyBy(owner, manager):
		case isKubectlApply(owner, entry):
			claimed, moved = claimed.Union(withStringDataAsData(changeset.Fields(owner), entry)), true
		case slices.Contains(evicted, owner.Manager):
			moved = true
		default:
			others = append(others, owner)
		}
	}
	if !moved && claimed.Empty() {
		return nil
	}
	if len(tools) > 0 {
		others = withoutFields(others, claimed)
	}
	ours := metav1.ManagedFieldsEntry{
		Manager: manager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: entry.Live.GetAPIVersion(),
		Time: new(metav1.Now()), FieldsType: "FieldsV1",
	}
	return append(others, withFields(ours, changeset.AppliedBy(managed, manager).Union(claimed)))
}

// isKubectlApply recognises kubectl apply, client-side under whichever name and server-side. A Namespace is left out:
// it may be shared, and other overlays may have applied labels to it.
func isKubectlApply(owner metav1.ManagedFieldsEntry, entry *changeset.Entry) bool {
	if owner.Subresource != "" || entry.Is(manifest.Namespace) {
		return false
	}
	if isKubectl(owner) {
		return true
	}
	return hasLastApplied(entry) && owner.Operation == metav1.ManagedFieldsOperationUpdate &&
		changeset.Fields(owner).Has(fieldpath.MakePathOrDie("metadata", "annotations", corev1.LastAppliedConfigAnnotation))
}

// mayBeKubectls spares an ordinary ship the decoding of every object's managed fields.
func mayBeKubectls(entry *changeset.Entry) bool {
	return hasLastApplied(entry) || slices.ContainsFunc(manifest.Managers(entry.Live), isKubectl)
}

func hasLastApplied(entry *changeset.Entry) bool {
	_, has := manifest.MapAt(entry.Live.Object, "metadata", "annotations")[corev1.LastAppliedConfigAnnotation]
	return has
}

func isKubectl(owner metav1.ManagedFieldsEntry) bool {
	return owner.Manager == "kubectl-client-side-apply" || owner.Manager == "kubectl-last-applied" ||
		changeset.IsApplyBy(owner, "kubectl")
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

// obstructingDefaults returns the rollingUpdate block that the server filled in, if the strategy now forbids one.
func obstructingDefaults(entry *changeset.Entry) *fieldpath.Set {
	fields := fieldpath.NewSet()
	if !entry.Is(manifest.Deployment, manifest.StatefulSet) {
		return fields
	}
	for _, field := range []string{"strategy", "updateStrategy"} {
		strategy := manifest.MapAt(entry.Desired.Object, "spec", field)
		if kind := manifest.StringAt(strategy, "type"); kind == "" || kind == "RollingUpdate" || strategy["rollingUpdate"] != nil {
			continue
		}
		for key := range manifest.MapAt(entry.Live.Object, "spec", field, "rollingUpdate") {
			fields.Insert(fieldpath.MakePathOrDie("spec", field, "rollingUpdate"))
			fields.Insert(fieldpath.MakePathOrDie("spec", field, "rollingUpdate", key))
		}
	}
	return fields
}

// marks returns the labels and annotations by which a tool would go on claiming the object.
func marks(entry *changeset.Entry, tool manifest.Tool) *fieldpath.Set {
	fields := fieldpath.NewSet()
	for _, key := range tool.Labels {
		fields.Insert(fieldpath.MakePathOrDie("metadata", "labels", key))
	}
	for _, key := range tool.Annotations {
		fields.Insert(fieldpath.MakePathOrDie("metadata", "annotations", key))
	}
	const managedBy = "app.kubernetes.io/managed-by"
	if entry.Live.GetLabels()[managedBy] == tool.Name {
		fields.Insert(fieldpath.MakePathOrDie("metadata", "labels", managedBy))
	}
	return fields
}

func withoutFields(owners []metav1.ManagedFieldsEntry, fields *fieldpath.Set) []metav1.ManagedFieldsEntry {
	for i, owner := range owners {
		owners[i] = withFields(owner, changeset.Fields(owner).Difference(fields))
	}
	return owners
}

func withFields(owner metav1.ManagedFieldsEntry, fields *fieldpath.Set) metav1.ManagedFieldsEntry {
	encoded, _ := fields.ToJSON() // It writes to memory, and its keys were decoded from JSON.
	owner.FieldsV1 = metav1.NewFieldsV1(string(encoded))
	return owner
}
