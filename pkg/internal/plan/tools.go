package plan

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// otherMarks are what a tool writes beside the marks that prove its claim. It overwrites a value that is declared.
var otherMarks = map[string]manifest.Tool{
	manifest.ArgoCD: {Labels: []string{"app.kubernetes.io/instance"}, Annotations: []string{"argocd.argoproj.io/installation-id"}},
	manifest.Flux:   {Annotations: []string{"kustomize.toolkit.fluxcd.io/checksum"}},
	manifest.Helm:   {Labels: []string{manifest.ManagedByLabel}},
}

// managingTools returns the other deploy tools that claim an entry's live object.
func managingTools(entry *changeset.Entry, release string) []manifest.Tool {
	switch {
	case entry.Live == nil:
		return nil
	case entry.Is(manifest.Namespace): // It may be shared, so nobody owns it. It gets their marks all the same.
		return manifest.OtherTools(entry.Live)
	}
	_, tools := otherOwners(entry, release)
	return tools
}

// acceptToolValues declares the live value of each field that a tool decides: its marks, and for Flux the fields
// with a variable. It returns the paths of the latter.
func acceptToolValues(entry *changeset.Entry, tool manifest.Tool) (withVariables []string) {
	const substitute = "kustomize.toolkit.fluxcd.io/substitute"
	desired, live, others := entry.Desired, entry.Live, otherMarks[tool.Name]
	isLiteral := strings.EqualFold(desired.GetLabels()[substitute], "disabled") || strings.EqualFold(desired.GetAnnotations()[substitute], "disabled")
	if tool.Name == manifest.Flux && !isLiteral {
		withVariables = fillVariables(desired, live)
	}
	for field, keys := range map[string][]string{
		"labels": slices.Concat(tool.Labels, others.Labels), "annotations": slices.Concat(tool.Annotations, others.Annotations),
	} {
		for _, key := range keys {
			if manifest.MapAt(live.Object, "metadata", field)[key] != nil {
				changeset.CopyField(desired.Object, live.Object, fieldpath.MakePathOrDie("metadata", field, key))
			}
		}
	}
	return withVariables
}

// asAppliedByTool returns the patch by which another tool would apply an entry, or nil if no tool manages it. Unlike an
// apply by the release, it removes the fields that the tool once declared and the overlay no longer has.
//
// Managed fields also cover defaults: all of them for a tool that updates objects, and for one that applies them those
// inside a value that is one field. Only a dry-run fills these in again, so without one the patch leaves them alone.
func asAppliedByTool(entry *changeset.Entry, release string, isDryRun bool) *changeset.Patch {
	patch := &changeset.Patch{Displaced: toolManagers(entry, release)}
	if len(patch.Displaced) == 0 {
		return nil
	}
	isApply := func(owner metav1.ManagedFieldsEntry) bool {
		return patch.Displaces(owner) && owner.Operation == metav1.ManagedFieldsOperationApply
	}
	switch last := lastApplied(entry); {
	case last != nil && !slices.ContainsFunc(patch.Displaced, isApply):
		patch.Last = last
	case isDryRun:
		patch.Last = withOwnedFields(nil, entry.Live, patch.Displaces)
	default:
		patch.Last = withOwnedFields(entry.Desired.Object, entry.Live, isApply)
	}
	return patch
}

// toolManagers returns the field managers whose fields are what Argo CD, Flux or Helm last declared. Those of kapp are
// not: it also labels selectors and Pod templates.
func toolManagers(entry *changeset.Entry, release string) []metav1.ManagedFieldsEntry {
	_, tools := otherOwners(entry, release)
	return slices.DeleteFunc(manifest.Managers(entry.Live), func(owner metav1.ManagedFieldsEntry) bool {
		return owner.Subresource != "" || !slices.ContainsFunc(tools, func(tool manifest.Tool) bool {
			_, known := otherMarks[tool.Name]
			return known && slices.Contains(tool.Managers, owner.Manager)
		})
	})
}
