package plan

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

func (p *Planner) asDryRun() kube.Write { return kube.Write{Manager: p.manager(), DryRun: true} }

// dryRunCreate returns the new object as the server would store it.
func (p *Planner) dryRunCreate(ctx context.Context, entry *changeset.Entry) response {
	resp := response{entry: entry}
	if resp.result, _, resp.err = entry.SendNew(ctx, p.Cluster, p.asDryRun()); repeatsKey(resp.err) {
		entry.Patch = &changeset.Patch{}
		resp.result, _, resp.err = entry.SendNew(ctx, p.Cluster, p.asDryRun())
	}
	return resp
}

// dryRunUpdate returns the object that kubectl's three-way merge would leave, and settles how the entry is written:
// by a server-side apply if that ends there too, and otherwise by a patch.
func (p *Planner) dryRunUpdate(ctx context.Context, entry *changeset.Entry) response {
	entry.Patch = nil
	patch := p.handover(entry)
	applied := response{entry: entry}
	// The server answers an apply with HTTP 500 while a manager's entry names a version that it no longer has.
	if patch == nil || len(patch.Retired) == 0 {
		applied.result, applied.err = entry.SendOver(ctx, p.Cluster, entry.Live, p.asDryRun())
	}
	// Whoever only removes a field does not become a manager, and may leave an empty block that nobody owns.
	isUntouched := p.isOnlyManager(entry) && (entry.Autoscaled || p.owned[entry.Ref].LiveDigest == manifest.Digest(entry.Live))
	if isFinal(applied.err) || patch == nil && applied.err == nil && isUntouched && onlySetsValues(entry, applied.result) {
		return applied
	}

	patched := p.dryRunPatch(ctx, entry, patch, applied.result)
	patched.repeatsKey = repeatsKey(applied.err)
	if patch != nil || applied.result == nil {
		return patched
	}
	// With an unchanged manifest the patch has nothing to add to the apply, so its refusal must not stop a ship.
	if patched.err == nil && manifest.SameContent(applied.result, patched.result) || kube.IsRefusal(patched.err) && p.isManifestAsShipped(entry) {
		entry.Patch, patched.result, patched.err = nil, applied.result, nil
	}
	return patched
}

// dryRunPatch makes the merge here, and asks the server about the outcome. The patch and applied may be nil.
func (p *Planner) dryRunPatch(ctx context.Context, entry *changeset.Entry, patch *changeset.Patch, applied *unstructured.Unstructured) response {
	resp := response{entry: entry}
	resp.kept, resp.lastErr = p.setPatch(entry, patch)
	if applied != nil {
		entry.Patch.Declared = changeset.AppliedBy(applied.GetManagedFields(), p.manager())
	}
	resp.result, resp.err = entry.SendOver(ctx, p.Cluster, entry.Live, p.asDryRun())
	if apierrors.IsInvalid(resp.err) && len(resp.kept) > 0 {
		entry.Patch.Keep, resp.kept = nil, nil // A field may not be valid without the rest of its block.
		resp.result, resp.err = entry.SendOver(ctx, p.Cluster, entry.Live, p.asDryRun())
	}
	resp.patch = entry.Patch
	return resp
}

// setPatch completes a handover, which may be nil, and makes it the entry's patch.
// The error says why the stored manifest was not used; the patch is still the best that is known.
func (p *Planner) setPatch(entry *changeset.Entry, handover *changeset.Patch) (kept []foreignField, err error) {
	entry.Patch = &changeset.Patch{}
	if handover != nil {
		*entry.Patch = *handover
	}
	entry.Patch.Last, err = p.lastManifest(entry, entry.Patch.Last)
	kept = keptFields(entry, p.manager(), p.Options.ForceConflicts && !p.Options.CompareOnly)
	for _, field := range kept {
		entry.Patch.Keep = append(entry.Patch.Keep, field.path)
	}
	if p.isManifestAsShipped(entry) {
		entry.Patch.Keep = append(entry.Patch.Keep, nullsAppliedAsZero(entry, p.manager())...)
	}
	return kept, err
}

// isFinal reports whether an apply failed for a reason that holds for a patch too.
func isFinal(err error) bool {
	_, forbidden := missingPermission(err)
	return err != nil && (forbidden || kube.IsSchemaMismatch(err) && !repeatsKey(err) || !kube.IsRefusal(err) && !apierrors.IsInternalError(err))
}

// repeatsKey recognises a list with two items of one key. The server allows that in an object, but not in an apply.
func repeatsKey(err error) bool {
	return kube.IsSchemaMismatch(err) && strings.Contains(err.Error(), "duplicate entries for key")
}

// isOnlyManager reports whether nobody else owns a field that the overlay could set.
func (p *Planner) isOnlyManager(entry *changeset.Entry) bool {
	managers := manifest.Managers(entry.Live)
	return (len(managers) > 0 || p.owned[entry.Ref].Bare) && !slices.ContainsFunc(managers, func(owner metav1.ManagedFieldsEntry) bool {
		return owner.Manager != p.manager() && owner.Subresource != "status" && (owner.Subresource != "scale" || !entry.Autoscaled)
	})
}

// onlySetsValues reports whether an apply removed nothing, and had nothing to remove. The two merges differ only in
// what they remove, so the ordinary change needs no second dry-run.
func onlySetsValues(entry *changeset.Entry, applied *unstructured.Unstructured) bool {
	account := func(object *unstructured.Unstructured) string {
		return workload.ServiceAccountOf(manifest.MapAt(workload.RawTemplate(object), "spec"))
	}
	removed := func(before, after any) bool { return before != nil && after == nil }
	leftDespiteNull := func(declared, after any) bool { return declared == nil && after != nil }
	return account(entry.Desired) == account(applied) &&
		!anyField(manifest.Content(entry.Live), applied.Object, removed) && !anyField(entry.Desired.Object, applied.Object, leftDespiteNull)
}

// anyField reports whether a test holds for some value in a and the value at the same place in b, or nil.
func anyField(a, b any, test func(a, b any) bool) bool {
	switch a := a.(type) {
	case map[string]any:
		fields, _ := b.(map[string]any)
		for name, value := range a {
			if anyField(value, fields[name], test) {
				return true
			}
		}
	case []any:
		items, _ := b.([]any)
		for i, item := range a {
			if i >= len(items) && anyField(item, nil, test) || i < len(items) && anyField(item, items[i], test) {
				return true
			}
		}
	}
	return test(a, b)
}
