package release

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/store"
)

// states holds the states of releases.
type states map[store.Key]store.State

// readStates reads the releases that match a key, and fails if one of them is damaged.
func readStates(ctx context.Context, cluster *kube.Cluster, match store.Key) (states, error) {
	found, damage, err := readIntactStates(ctx, cluster, match)
	for _, key := range found.keys() {
		if damage[key] != nil {
			return nil, damage[key]
		}
	}
	return found, err
}

// readIntactStates is [store.States], but rebuilds a state that is lost or out of date, as that release's own next
// run would. Until then, its objects must not look as if nobody needed them.
func readIntactStates(ctx context.Context, cluster *kube.Cluster, match store.Key) (states, map[store.Key]error, error) {
	var (
		listing  sync.WaitGroup
		indexes  map[store.Key]store.Index
		indexErr error
	)
	listing.Go(func() { indexes, indexErr = store.Indexes(ctx, cluster, match) })
	found, damage, err := store.States(ctx, cluster, match)
	if listing.Wait(); err != nil || indexErr != nil {
		return nil, nil, cmp.Or(err, indexErr)
	}
	for key, index := range indexes {
		if index.Newest <= found[key].Revision || damage[key] != nil {
			continue
		}
		r := In(cluster, key.Namespace, key.Name, nil)
		r.state, r.index = found[key], index
		if err := r.rebuildState(ctx); err != nil {
			return nil, nil, err
		}
		found[key] = r.state
	}
	return found, damage, nil
}

// readSameName reads at most once, and only when asked. A caller who may not list them sees none.
func readSameName(ctx context.Context, cluster *kube.Cluster, name string) func() (states, error) {
	return sync.OnceValues(func() (states, error) {
		found, err := readStates(ctx, cluster, store.Key{Name: name})
		if apierrors.IsForbidden(err) {
			err = nil
		}
		return found, err
	})
}

func (s states) keys() []store.Key {
	return slices.SortedFunc(maps.Keys(s), func(a, b store.Key) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
}
