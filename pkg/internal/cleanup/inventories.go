package cleanup

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// inventoryEntry is one release's entry for one object.
type inventoryEntry struct {
	manifest.Owned
	release string
}

// inventories is what the known releases say about their objects.
type inventories struct {
	byObject map[manifest.Ref][]inventoryEntry
	// kinds holds, by release, every kind that it is known to have shipped.
	kinds map[string]sets.Set[schema.GroupKind]
	// The other maps are by family.
	releases map[manifest.Ref][]string
	rendered map[manifest.Ref]manifest.Ref
}

func newInventories(options Options) inventories {
	inv := inventories{
		byObject: map[manifest.Ref][]inventoryEntry{}, kinds: map[string]sets.Set[schema.GroupKind]{},
		releases: map[manifest.Ref][]string{}, rendered: map[manifest.Ref]manifest.Ref{},
	}
	for _, release := range slices.Sorted(maps.Keys(options.Releases)) {
		inv.kinds[release] = sets.New(options.Releases[release].CustomKinds...)
		for _, owned := range options.Releases[release].Owned {
			inv.kinds[release].Insert(owned.GroupKind())
			if !slices.Contains(options.kinds(), owned.GroupKind()) {
				continue
			}
			family := owned.Family()
			inv.byObject[owned.Ref] = append(inv.byObject[owned.Ref], inventoryEntry{Owned: owned, release: release})
			if !slices.Contains(inv.releases[family], release) {
				inv.releases[family] = append(inv.releases[family], release)
			}
			if owned.Rendered && owned.Ref != family {
				inv.rendered[family] = owned.Ref
			}
		}
	}
	return inv
}

// find returns a release whose entry for the object passes the test.
func (inv inventories) find(ref manifest.Ref, test func(inventoryEntry) bool) (release string, ok bool) {
	if i := slices.IndexFunc(inv.byObject[ref], test); i >= 0 {
		return inv.byObject[ref][i].release, true
	}
	return "", false
}

// shipped reports whether a release generated this very object, and nobody has changed it since.
func (inv inventories) shipped(object *unstructured.Unstructured) bool {
	ref := manifest.RefOf(object)
	// A digest does not cover secret values, so there any other writer counts as a change.
	if manifest.HoldsSecrets(object) && !onlyReleasesWrote(object) {
		return false
	}
	_, ok := inv.find(ref, func(entry inventoryEntry) bool {
		return entry.Generated && entry.UID == string(object.GetUID()) && entry.LiveDigest == manifest.Digest(object)
	})
	return ok
}

func onlyReleasesWrote(object metav1.Object) bool {
	writers := len(object.GetManagedFields())
	return writers > 0 && writers == len(manifest.Releases(object))
}
