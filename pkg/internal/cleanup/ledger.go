package cleanup

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// holding is one release's entry for one object.
type holding struct {
	manifest.Owned
	release string
}

// ledger is what the known releases say about ConfigMaps and Secrets.
type ledger struct {
	byObject map[manifest.Ref][]holding
	// The other maps are by family.
	releases map[manifest.Ref][]string
	rendered map[manifest.Ref]manifest.Ref
}

func newLedger(options Options) ledger {
	l := ledger{byObject: map[manifest.Ref][]holding{}, releases: map[manifest.Ref][]string{}, rendered: map[manifest.Ref]manifest.Ref{}}
	for _, release := range slices.Sorted(maps.Keys(options.Releases)) {
		for _, owned := range options.Releases[release] {
			if !slices.Contains(options.kinds(), owned.GroupKind()) {
				continue
			}
			family := owned.Family()
			l.byObject[owned.Ref] = append(l.byObject[owned.Ref], holding{Owned: owned, release: release})
			if !slices.Contains(l.releases[family], release) {
				l.releases[family] = append(l.releases[family], release)
			}
			if owned.Rendered && owned.Ref != family {
				l.rendered[family] = owned.Ref
			}
		}
	}
	return l
}

// find returns a release whose entry for the object passes the test.
func (l ledger) find(ref manifest.Ref, test func(holding) bool) (release string, ok bool) {
	if i := slices.IndexFunc(l.byObject[ref], test); i >= 0 {
		return l.byObject[ref][i].release, true
	}
	return "", false
}

// shipped reports whether a release generated this very object, and nobody has changed it since.
func (l ledger) shipped(object *unstructured.Unstructured) bool {
	ref := manifest.RefOf(object)
	// A digest does not cover secret values, so there any other writer counts as a change.
	if manifest.HoldsSecrets(object) && !onlyReleasesWrote(object) {
		return false
	}
	_, ok := l.find(ref, func(h holding) bool {
		return h.Generated && h.UID == string(object.GetUID()) && h.LiveDigest == manifest.Digest(object)
	})
	return ok
}

func onlyReleasesWrote(object metav1.Object) bool {
	writers := len(object.GetManagedFields())
	return writers > 0 && writers == len(manifest.Releases(object))
}
