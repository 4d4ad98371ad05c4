package plan

import (
	"context"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// autoscalers are the live autoscalers, with those of the overlay as it declares them.
type autoscalers struct {
	byTarget map[manifest.Ref][]*unstructured.Unstructured
	// unlisted are the namespaces whose autoscalers could not be listed.
	unlisted map[string]bool
}

func (p *Planner) readAutoscalers(ctx context.Context, entries []*changeset.Entry) autoscalers {
	var mu sync.Mutex
	byRef := map[manifest.Ref]*unstructured.Unstructured{}
	scalable := map[string]bool{}
	for _, entry := range entries {
		if declaresReplicas(entry) || entry.Is(manifest.Deployment, manifest.StatefulSet, manifest.ReplicaSet) {
			scalable[entry.Ref.Namespace] = true
		}
	}
	all := autoscalers{byTarget: map[manifest.Ref][]*unstructured.Unstructured{}, unlisted: map[string]bool{}}
	if versions := p.Catalog.Versions(manifest.Autoscaler); len(versions) > 0 {
		kube.Each(slices.Collect(maps.Keys(scalable)), func(_ int, namespace string) {
			var found []*unstructured.Unstructured
			err := p.Cluster.List(ctx, versions[0], namespace, func(object *unstructured.Unstructured) { found = append(found, object) })
			mu.Lock()
			defer mu.Unlock()
			all.unlisted[namespace] = err != nil
			for _, autoscaler := range found {
				byRef[manifest.RefOf(autoscaler)] = autoscaler
			}
		})
	}
	for _, entry := range entries {
		if entry.Is(manifest.Autoscaler) {
			byRef[entry.Ref] = entry.Desired
		}
	}
	for ref, autoscaler := range byRef {
		fields := manifest.MapAt(autoscaler.Object, "spec", "scaleTargetRef")
		kind := schema.FromAPIVersionAndKind(manifest.StringAt(fields, "apiVersion"), manifest.StringAt(fields, "kind"))
		target := manifest.NewRef(kind.GroupKind(), ref.Namespace, manifest.StringAt(fields, "name"))
		all.byTarget[target] = append(all.byTarget[target], autoscaler)
	}
	return all
}

// scale reports whether an autoscaler decides an entry's replicas.
func (a autoscalers) scale(entry *changeset.Entry) bool {
	return len(a.byTarget[entry.Ref]) > 0 || a.unlisted[entry.Ref.Namespace] && wasAutoscaled(entry.Live)
}

// wasAutoscaled recognises an autoscaler by its last write.
func wasAutoscaled(live *unstructured.Unstructured) bool {
	if live == nil {
		return false
	}
	for _, entry := range live.GetManagedFields() {
		if entry.Manager == "kube-controller-manager" && entry.Subresource == "scale" {
			return changeset.Fields(entry).Has(fieldpath.MakePathOrDie("spec", "replicas"))
		}
	}
	return false
}

func declaresReplicas(entry *changeset.Entry) bool {
	return manifest.MapAt(entry.Desired.Object, "spec")["replicas"] != nil
}

// predictPrunedAutoscalers gives the overlay's count back to each workload whose autoscalers will be pruned. That has
// to be known before the dry-run. A workload that declares no count keeps the one that it has.
func (p *Planner) predictPrunedAutoscalers(ctx context.Context, live *Live, left []manifest.Owned) error {
	mayReclaim := func(entry *changeset.Entry) bool { return entry.Autoscaled && declaresReplicas(entry) }
	if !p.Options.Prune || len(left) == 0 || !slices.ContainsFunc(live.readable, mayReclaim) {
		return nil
	}
	predicted := &Plan{Entries: live.entries}
	err := p.planRemovals(ctx, predicted, left)
	for _, entry := range changeset.Filter(live.readable, mayReclaim) {
		entry.PrunedAutoscalers = live.autoscalers.prunedBy(predicted, entry)
		entry.Autoscaled = len(entry.PrunedAutoscalers) == 0
	}
	return err
}

// confirmPruned replaces the prediction by the plan's own removals.
func (a autoscalers) confirmPruned(plan *Plan) {
	for _, entry := range plan.Entries {
		if len(entry.PrunedAutoscalers) > 0 {
			entry.PrunedAutoscalers = a.prunedBy(plan, entry)
		}
	}
}

// prunedBy returns the removals that take an entry's autoscalers away, or nil if one of those stays.
func (a autoscalers) prunedBy(plan *Plan, entry *changeset.Entry) []*changeset.Entry {
	var pruned []*changeset.Entry
	for _, autoscaler := range a.byTarget[entry.Ref] {
		at := slices.IndexFunc(plan.Removals, func(removal *changeset.Entry) bool {
			// An operator such as KEDA makes the autoscaler from a resource of its own.
			return manifest.RefOf(autoscaler) == removal.Ref || metav1.IsControlledBy(autoscaler, removal.Live)
		})
		if at < 0 {
			return nil
		}
		pruned = append(pruned, plan.Removals[at])
	}
	return pruned
}
