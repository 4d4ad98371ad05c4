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

// Claimant returns a function that says which other release needs an object, where its managed fields cannot tell.
// That function returns "" if none does, and an error if the other releases' states cannot be read.
func (r *Release) Claimant(ctx context.Context) func(*changeset.Entry) (string, error) {
	readAll := sync.OnceValues(func() (states, error) { return readStates(ctx, r.cluster, store.Key{}) })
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
			readIn[namespace] = sync.OnceValues(func() (states, error) { return readStates(ctx, r.cluster, store.Key{Namespace: namespace}) })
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
	for _, key := range copies.keys() {
		if key.Namespace != r.Namespace && needs(copies[key], ref) {
			return fmt.Sprintf("release %q in namespace %s declares it", r.Name, key.Namespace), nil
		}
	}
	return "", err
}

func (r *Release) claimantAmong(others states, ref manifest.Ref) string {
	isInside := func(object manifest.Owned) bool {
		return ref.GroupKind() == manifest.Namespace && object.Namespace == ref.Name
	}
	for _, key := range others.keys() {
		switch state := others[key]; {
		case key == store.Key{Namespace: r.Namespace, Name: r.Name}:
		case needs(state, ref):
			return fmt.Sprintf("release %q declares it", key.Name)
		case slices.ContainsFunc(state.Owned, isInside):
			return fmt.Sprintf("release %q has objects in it", key.Name)
		}
	}
	return ""
}

func needs(state store.State, ref manifest.Ref) bool {
	return slices.ContainsFunc(state.Owned, func(object manifest.Owned) bool { return object.Ref == ref })
}

// Inventories returns what clean-up needs to know of each release in a namespace. The empty namespace means all.
// Releases with the same name count as one.
func Inventories(ctx context.Context, cluster *kube.Cluster, namespace string) (map[string]cleanup.Release, error) {
	found, err := readStates(ctx, cluster, store.Key{Namespace: namespace})
	// Whoever may not list them may not list ConfigMaps at all, which clean-up says better.
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	homes := found.keys()
	locks := kube.EachError(homes, func(_ int, home store.Key) error { return lock.For(cluster, home.Namespace, home.Name).Check(ctx) })
	releases := map[string]cleanup.Release{}
	for i, home := range homes {
		state, known := found[home], releases[home.Name]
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
