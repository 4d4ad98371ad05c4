// Package changeset describes a change object by object. plan works it out, diff presents it and apply makes it.
package changeset

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Entry is one object's part in a change.
type Entry struct {
	Ref       manifest.Ref
	Resource  kube.Resource
	Source    manifest.Position
	Generated bool
	Action    record.Action

	// Desired is what kz applies. It is nil for an object to prune.
	Desired *unstructured.Unstructured
	// Live is the object before the change, or nil if there was none.
	Live *unstructured.Unstructured
	// Result is the object after the change: as predicted, and once Applied as the server returned it.
	Result *unstructured.Unstructured
	// Predecessor is the generated object whose place this one takes.
	Predecessor *unstructured.Unstructured

	// Write is true if the server must be told. That includes an unchanged object whose fields change hands.
	Write bool
	// AsLastShipped is true if Desired and Live have the digests that the inventory lists.
	AsLastShipped bool
	// Patch is set if the object is not written by a server-side apply.
	Patch *Patch
	// Bare is true if the release's apply leaves no trace in the managed fields. See [manifest.Owned].
	Bare bool
	// Hook is true for an object that is written at a set point of a ship, and only in some ships.
	Hook bool
	// Recreate is true for a hook that is deleted and created again each time it runs.
	Recreate bool
	// Unowned is true for an object that the release makes but never owns, so no prune or delete takes it.
	Unowned bool
	// Autoscaled is true if an autoscaler decides the number of replicas.
	Autoscaled bool
	// PrunedAutoscalers are deleted before this object is written, or they could change its replicas again.
	PrunedAutoscalers []*Entry
	// Immutable names the fields that no update can change.
	Immutable []string
	// Needs are the objects that must be written before the server can judge this one.
	Needs []*Entry
	// Prerequisites are those that were written for that. Another replica of the server may not know of them yet.
	Prerequisites []*Entry

	// Applied is true once the server has confirmed the write. InDoubt is true if its reply never came.
	Applied, InDoubt bool
	// HalfReplaced is true if the old object was deleted, and the server has not confirmed the new one.
	HalfReplaced bool
	// Created is true if this run's write brought the object into being.
	Created bool
}

// Pending reports whether the entry has still to be written.
func (e *Entry) Pending() bool { return e.Write && !e.Applied }

// WaitsFor reports whether the entry needs another, directly or through others.
func (e *Entry) WaitsFor(other *Entry) bool {
	return slices.ContainsFunc(e.Needs, func(need *Entry) bool { return need == other || need.WaitsFor(other) })
}

// Is reports whether the entry's object is of one of the kinds.
func (e *Entry) Is(kinds ...schema.GroupKind) bool { return slices.Contains(kinds, e.Ref.GroupKind()) }

// Filter returns the entries for which keep is true.
func Filter(entries []*Entry, keep func(*Entry) bool) []*Entry {
	var kept []*Entry
	for _, entry := range entries {
		if keep(entry) {
			kept = append(kept, entry)
		}
	}
	return kept
}

// Names returns each entry as Kind/name.
func Names(entries []*Entry) []string {
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Ref.String())
	}
	return names
}

var replicasPath = fieldpath.MakePathOrDie("spec", "replicas")

// LeaveReplicas makes Desired keep an autoscaled workload at the size that it has now. While the release owns the
// field, it must restate the live value: to drop the field would reset it to 1.
func (e *Entry) LeaveReplicas(live *unstructured.Unstructured, manager string) {
	if !e.Autoscaled || live == nil {
		return
	}
	spec := manifest.MapAt(e.Desired.Object, "spec")
	_, declared := spec["replicas"]
	replicas, running := manifest.MapAt(live.Object, "spec")["replicas"]
	if spec != nil && running && (declared || AppliedBy(live.GetManagedFields(), manager).Has(replicasPath)) {
		spec["replicas"] = replicas
	}
}
