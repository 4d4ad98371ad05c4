package plan

import (
	"fmt"
	"slices"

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
	// A run that was killed just after a patch has left those fields under the release's name, as an update.
	isHalfOurs := func(owner metav1.ManagedFieldsEntry) bool {
		return owner.Manager == manager && !changeset.IsApplyBy(owner, manager)
	}
	// This spares an ordinary ship the decoding of every object's managed fields.
	if len(evicted) == 0 && claimed.Empty() && !mayBeKubectls(entry) && !slices.ContainsFunc(manifest.Managers(entry.Live), isHalfOurs) {
		return nil
	}

	managed := entry.Live.GetManagedFields()
	others, fromKubectl := takeFromKubectl(entry, managed)
	claimed = claimed.Union(fromKubectl)
	others = slices.DeleteFunc(others, func(owner metav1.ManagedFieldsEntry) bool {
		if isHalfOurs(owner) {
			claimed = claimed.Union(changeset.Fields(owner))
		}
		return owner.Manager == manager || slices.Contains(evicted, owner.Manager)
	})
	if len(evicted) == 0 && claimed.Empty() {
		return nil
	}
	if len(tools) > 0 {
		others = withoutFields(others, claimed)
	}
	return append(others, changeset.Applying(manager, entry.Live.GetAPIVersion(), changeset.AppliedBy(managed, manager).Union(claimed)))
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
		owners[i] = changeset.WithFields(owner, changeset.Fields(owner).Difference(fields))
	}
	return owners
}
