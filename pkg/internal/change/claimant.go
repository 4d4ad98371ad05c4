package change

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/plan"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/store"
)

func (r *release) newPlanner(ctx context.Context, options plan.Options) *plan.Planner {
	allStates := sync.OnceValues(func() (map[string]map[string]store.State, error) { return store.AllStates(ctx, r.cluster) })
	claimant := func(entry *changeset.Entry) string {
		if !entry.Bare && !entry.Is(manifest.Namespace) {
			return r.namesakeWith(ctx, entry.Ref)
		}
		states, err := allStates()
		if apierrors.IsForbidden(err) {
			states, err = r.statesBeside(ctx, entry.Ref)
		}
		if err != nil {
			return fmt.Sprintf("kz cannot tell whether another release needs it: %v", err)
		}
		return r.claimantAmong(states, entry.Ref)
	}
	return &plan.Planner{
		Cluster: r.cluster, Catalog: r.catalog, Release: r.record.Release.Name, Options: options, Secrets: r.Secrets, Claimant: claimant,
	}
}

// namesakeWith looks for a copy of the release in another namespace that shares an object, such as a ClusterRole.
// Both write as one field manager.
func (r *release) namesakeWith(ctx context.Context, ref manifest.Ref) string {
	if ref.Namespace == r.home.Namespace {
		return ""
	}
	namesakes := r.namesakes(ctx)
	for _, namespace := range slices.Sorted(maps.Keys(namesakes)) {
		if namespace != r.home.Namespace && lists(namesakes[namespace], ref) {
			return fmt.Sprintf("release %q in namespace %s declares it", r.home.Name, namespace)
		}
	}
	return ""
}

// statesBeside reads the one namespace whose releases are likeliest to list an object.
func (r *release) statesBeside(ctx context.Context, ref manifest.Ref) (map[string]map[string]store.State, error) {
	namespace := cmp.Or(ref.Namespace, r.home.Namespace)
	if ref.GroupKind() == manifest.Namespace {
		namespace = ref.Name
	}
	states, err := store.States(ctx, r.cluster, namespace)
	return map[string]map[string]store.State{namespace: states}, err
}

func (r *release) claimantAmong(states map[string]map[string]store.State, ref manifest.Ref) string {
	isInside := func(object manifest.Owned) bool {
		return ref.GroupKind() == manifest.Namespace && object.Namespace == ref.Name
	}
	for _, namespace := range slices.Sorted(maps.Keys(states)) {
		for _, name := range slices.Sorted(maps.Keys(states[namespace])) {
			switch state := states[namespace][name]; {
			case name == r.home.Name && namespace == r.home.Namespace:
			case lists(state, ref):
				return fmt.Sprintf("release %q declares it", name)
			case slices.ContainsFunc(state.Owned, isInside):
				return fmt.Sprintf("release %q has objects in it", name)
			}
		}
	}
	return ""
}

func lists(state store.State, ref manifest.Ref) bool {
	return slices.ContainsFunc(state.Owned, func(object manifest.Owned) bool { return object.Ref == ref })
}
