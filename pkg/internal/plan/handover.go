package plan

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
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

// handover returns what must change in an object's managed fields before the release can go on with server-side
// applies, or nil if nothing must.
func (p *Planner) handover(entry *changeset.Entry) *changeset.Patch {
	var patch *changeset.Patch
	if p.Options.CompareOnly && foreignOwner(entry, p.Release) != "" {
		patch = asAppliedByTool(entry, p.Release, true)
	} else {
		patch = takeOver(entry, p.Release)
	}
	if retired := p.retiredVersions(entry); len(retired) > 0 {
		patch = cmp.Or(patch, &changeset.Patch{})
		patch.Retired = retired
	}
	return patch
}

// takeOver returns the patch by which the release takes the place of kubectl apply, or of an owner that it adopts the
// object from. It returns nil if there is none. An adopted object loses that owner's marks, and keeps its other fields.
func takeOver(entry *changeset.Entry, release string) *changeset.Patch {
	patch := &changeset.Patch{}
	releases, tools := otherOwners(entry, release)
	var formerOwners []string
	for _, other := range releases {
		formerOwners = append(formerOwners, manifest.Manager(other))
	}
	for _, tool := range tools {
		formerOwners, patch.Drop = append(formerOwners, tool.Managers...), append(patch.Drop, marks(entry, tool)...)
	}
	managers := manifest.Managers(entry.Live)
	patch.Displaced = slices.DeleteFunc(slices.Clone(managers), func(owner metav1.ManagedFieldsEntry) bool {
		return !slices.Contains(formerOwners, owner.Manager)
	})

	// A Namespace may be shared, and other overlays may have applied labels to it.
	if last := lastApplied(entry); !entry.Is(manifest.Namespace) && (last != nil || slices.ContainsFunc(managers, isKubectlApply)) {
		patch.Last = withOwnedFields(last, entry.Live, func(owner metav1.ManagedFieldsEntry) bool { return changeset.IsApplyBy(owner, "kubectl") })
		patch.Drop = append(patch.Drop, lastAppliedPath)
		patch.Displaced = append(patch.Displaced, kubectlManagers(entry)...)
	}

	// A run that was killed just after a patch has left those fields under the release's name, as an update.
	isUnfinished := slices.ContainsFunc(managers, func(owner metav1.ManagedFieldsEntry) bool {
		return owner.Manager == manifest.Manager(release) && !changeset.IsApplyBy(owner, owner.Manager)
	})
	if len(patch.Displaced) == 0 && len(patch.Drop) == 0 && !isUnfinished {
		return nil
	}
	return patch
}

// marks returns the labels and annotations by which a tool would go on claiming the object.
func marks(entry *changeset.Entry, tool manifest.Tool) []fieldpath.Path {
	var paths []fieldpath.Path
	add := func(field string, keys ...string) {
		for _, key := range keys {
			if manifest.MapAt(entry.Desired.Object, "metadata", field)[key] == nil {
				paths = append(paths, fieldpath.MakePathOrDie("metadata", field, key))
			}
		}
	}
	add("labels", tool.Labels...)
	add("annotations", tool.Annotations...)
	if entry.Live.GetLabels()[manifest.ManagedByLabel] == tool.Name {
		add("labels", manifest.ManagedByLabel)
	}
	return paths
}

var lastAppliedPath = fieldpath.MakePathOrDie("metadata", "annotations", corev1.LastAppliedConfigAnnotation)

// lastApplied returns the manifest that kubectl last applied, or nil if it has left none.
func lastApplied(entry *changeset.Entry) map[string]any {
	var content map[string]any
	text := manifest.StringAt(entry.Live.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	if text == "" || utiljson.Unmarshal([]byte(text), &content) != nil {
		return nil
	}
	return normalized(entry.Ref.GroupKind(), content)
}

// kubectlManagers returns kubectl apply under whichever name, and whoever made the object before it: a field that a
// client-side apply restates without changing it stays with them.
func kubectlManagers(entry *changeset.Entry) []metav1.ManagedFieldsEntry {
	hasAnnotation := lastApplied(entry) != nil
	return slices.DeleteFunc(entry.Live.GetManagedFields(), func(owner metav1.ManagedFieldsEntry) bool {
		isClientSide := hasAnnotation && owner.Operation == metav1.ManagedFieldsOperationUpdate && owner.Subresource == "" &&
			(owner.Manager == "kubectl-create" || owner.Manager == "before-first-apply" || changeset.Fields(owner).Has(lastAppliedPath))
		return !isClientSide && !isKubectlApply(owner)
	})
}

func isKubectlApply(owner metav1.ManagedFieldsEntry) bool {
	return owner.Manager == "kubectl-client-side-apply" || owner.Manager == "kubectl-last-applied" || changeset.IsApplyBy(owner, "kubectl")
}

// retiredVersions returns the API versions that a custom resource's managers wrote in, and that its CRD no longer has.
func (p *Planner) retiredVersions(entry *changeset.Entry) []string {
	kind := entry.Ref.GroupKind()
	if !manifest.IsCustom(kind) {
		return nil
	}
	var retired []string
	for _, owner := range manifest.MapsAt(manifest.MapAt(entry.Live.Object, "metadata"), "managedFields") {
		apiVersion := manifest.StringAt(owner, "apiVersion")
		version := schema.FromAPIVersionAndKind(apiVersion, kind.Kind)
		_, served := p.Catalog.Find(version)
		if _, crdIsDeclared := p.declared[entry.Desired.GroupVersionKind()]; crdIsDeclared {
			_, served = p.declared[version]
		}
		if !served {
			retired = append(retired, apiVersion)
		}
	}
	return retired
}
