package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/cleanup"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/lock"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/store"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// states holds the states of releases, by namespace and name.
type states = map[string]map[string]store.State

// Claimant returns a function that says which other release needs an object, where its managed fields cannot tell.
// That function returns "" if none does, and an error if the other releases' states cannot be read.
func (r *Release) Claimant(ctx context.Context) func(*changeset.Entry) (string, error) {
	readAll := sync.OnceValues(func() (states, error) { return store.AllStates(ctx, r.cluster) })
	readIn := map[string]func() (states, error){}
	var mu sync.Mutex
	beside := func(ref manifest.Ref) (states, error) {
		namespace := cmp.Or(ref.Namespace, r.Namespace)
		if ref.GroupKind() == manifest.Namespace {
			namespace = ref.Name
		}
		mu.Lock()
		defer mu.Unlock()
		if readIn[namespace] == nil {
			readIn[namespace] = sync.OnceValues(func() (states, error) { return statesIn(ctx, r.cluster, namespace) })
		}
		return readIn[namespace]()
	}
	return func(entry *changeset.Entry) (string, error) {
		switch {
		case entry.Bare || entry.Is(manifest.Namespace):
			others, err := readAll()
			if apierrors.IsForbidden(err) {
				others, err = beside(entry.Ref)
			}
			return r.claimantAmong(others, entry.Ref), err
		case entry.Generated:
			// Two releases that generate the same content get the same name, and only one of them is its manager.
			others, err := beside(entry.Ref)
			if reason := r.claimantAmong(others, entry.Ref); reason != "" || err != nil && !apierrors.IsForbidden(err) {
				return reason, err
			}
		}
		return r.copyWith(entry.Ref)
	}
}

// copyWith looks for a copy of the release in another namespace that shares an object, such as a ClusterRole.
// Both write as one field manager.
func (r *Release) copyWith(ref manifest.Ref) (string, error) {
	if ref.Namespace == r.Namespace {
		return "", nil
	}
	copies, err := r.sameName()
	for _, namespace := range slices.Sorted(maps.Keys(copies)) {
		if namespace != r.Namespace && needs(copies[namespace], ref) {
			return fmt.Sprintf("release %q in namespace %s declares it", r.Name, namespace), nil
		}
	}
	return "", err
}

func (r *Release) claimantAmong(others states, ref manifest.Ref) string {
	isInside := func(object manifest.Owned) bool {
		return ref.GroupKind() == manifest.Namespace && object.Namespace == ref.Name
	}
	for _, namespace := range slices.Sorted(maps.Keys(others)) {
		for _, name := range slices.Sorted(maps.Keys(others[namespace])) {
			switch state := others[namespace][name]; {
			case name == r.Name && namespace == r.Namespace:
			case needs(state, ref):
				return fmt.Sprintf("release %q declares it", name)
			case slices.ContainsFunc(state.Owned, isInside):
				return fmt.Sprintf("release %q has objects in it", name)
			}
		}
	}
	return ""
}

func needs(state store.State, ref manifest.Ref) bool {
	return slices.ContainsFunc(state.Owned, func(object manifest.Owned) bool { return object.Ref == ref })
}

// statesIn reads the releases of one namespace, or of all for "".
func statesIn(ctx context.Context, cluster *kube.Cluster, namespace string) (states, error) {
	if namespace == "" {
		return store.AllStates(ctx, cluster)
	}
	found, err := store.States(ctx, cluster, namespace)
	return states{namespace: found}, err
}

// Inventories returns what clean-up needs to know of each release in a namespace. The empty namespace means all.
// Releases with the same name count as one.
func Inventories(ctx context.Context, cluster *kube.Cluster, namespace string) (map[string]cleanup.Release, error) {
	found, err := statesIn(ctx, cluster, namespace)
	// Whoever may not list them may not list ConfigMaps at all, which clean-up says better.
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	var homes []store.Release
	for namespace, byName := range found {
		for name := range byName {
			homes = append(homes, store.Release{Namespace: namespace, Name: name})
		}
	}
	locks := make([]error, len(homes))
	kube.Each(homes, func(i int, home store.Release) { locks[i] = lock.For(cluster, home.Namespace, home.Name).Check(ctx) })
	releases := map[string]cleanup.Release{}
	for i, home := range homes {
		state, known := found[home.Namespace][home.Name], releases[home.Name]
		known.Owned, known.CustomKinds = append(known.Owned, state.Owned...), append(known.CustomKinds, customKinds(state)...)
		// Where the lock cannot be read, the state still says whether the last run has ended.
		known.Busy = known.Busy || errors.As(locks[i], new(*lock.HeldError)) || locks[i] != nil && state.Outcome == record.Running
		releases[home.Name] = known
	}
	return releases, nil
}

// CustomKinds returns the custom kinds that the release has ever shipped.
func (r *Release) CustomKinds() []schema.GroupKind { return customKinds(r.state) }

func customKinds(state store.State) []schema.GroupKind {
	kinds := make([]schema.GroupKind, len(state.CustomKinds))
	for i, name := range state.CustomKinds {
		kinds[i] = schema.ParseGroupKind(name)
	}
	return kinds
}

// customKindsOf returns the names of the custom kinds that some states list or remember.
func customKindsOf(all ...store.State) []string {
	names := sets.New[string]()
	for _, state := range all {
		names.Insert(state.CustomKinds...)
		for _, object := range state.Owned {
			if manifest.IsCustom(object.GroupKind()) {
				names.Insert(object.GroupKind().String())
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}
