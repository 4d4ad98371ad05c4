package cleanup

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// maxContent is how much ConfigMap data one run deletes, since it is all held in memory and in the record.
const maxContent = 48 << 20

// origin is what a candidate's content says about where it came from.
type origin int

const (
	// Content is read last, so until then a candidate passes for generated.
	unread origin = iota
	generated
	handMade
)

// candidate is a ConfigMap or Secret whose name ends like a generated one's. It holds only what the rules need.
type candidate struct {
	manifest.Ref
	family          manifest.Ref
	uid             types.UID
	resourceVersion string
	created         time.Time
	// claim says whose it is, if it is somebody else's.
	claim     string
	appliedBy []string
	origin    origin
	content   *record.ConfigMapContent
	// secret is true if it, or another of its family, holds secret values. No record may then have its content.
	secret bool

	action record.CleanupAction
	reason string
}

func newCandidate(kind schema.GroupKind, object metav1.Object) *candidate {
	ref := manifest.NewRef(kind, object.GetNamespace(), object.GetName())
	appliedBy := manifest.Releases(object) // Their inventories say whether they still need it.
	return &candidate{
		Ref:             ref,
		family:          ref.Family(),
		uid:             object.GetUID(),
		resourceVersion: object.GetResourceVersion(),
		created:         object.GetCreationTimestamp().Time,
		claim:           changeset.Deleter{Releases: appliedBy, Unasked: true}.ReasonToKeep(object),
		appliedBy:       appliedBy,
	}
}

func (o Options) kinds() []schema.GroupKind {
	if o.Secrets {
		return []schema.GroupKind{manifest.ConfigMap, manifest.Secret}
	}
	return []schema.GroupKind{manifest.ConfigMap}
}

// Listing is the first read of a ship's clean-up, made ahead of time. It may be out of date, as any list is:
// a candidate is read again before it is deleted.
type Listing func() ([]*candidate, error)

// ListAhead starts to list the ConfigMaps in the families of some generated objects.
func ListAhead(ctx context.Context, cluster *kube.Cluster, catalog *kube.Catalog, generated []manifest.Ref) Listing {
	d := &Decisions{cluster: cluster, catalog: catalog}
	families := map[manifest.Ref]bool{}
	for _, ref := range generated {
		if ref.GroupKind() == manifest.ConfigMap {
			families[ref.Family()], d.options.Namespaces = true, append(d.options.Namespaces, ref.Namespace)
		}
	}
	listing := sync.OnceValues(func() ([]*candidate, error) {
		return d.listHashed(ctx, d.options.scope(nil), func(ref manifest.Ref) bool { return families[ref.Family()] })
	})
	go listing() //nolint:errcheck // [Plan] reads it.
	return listing
}

// listCandidates reads names and metadata only.
func (d *Decisions) listCandidates(ctx context.Context) (err error) {
	families, rendered := map[manifest.Ref]bool{}, map[manifest.Ref]bool{}
	for _, owned := range d.options.Releases[d.options.Release].Owned {
		rendered[owned.Ref] = owned.Rendered
		if owned.Generated && slices.Contains(d.options.kinds(), owned.GroupKind()) {
			families[owned.Family()] = true
		}
	}
	wanted := func(ref manifest.Ref) bool {
		return d.options.Release == "" || families[ref.Family()] && !rendered[ref]
	}
	if d.options.Listed != nil {
		// After an error it is worth asking again: the ship may have brought the right to list.
		if listed, err := d.options.Listed(); err == nil {
			d.candidates = slices.DeleteFunc(listed, func(c *candidate) bool { return !wanted(c.Ref) })
			return nil
		}
	}
	d.candidates, err = d.listHashed(ctx, d.options.scope(slices.Collect(maps.Keys(families))), wanted)
	return err
}

// listHashed returns the wanted objects whose names end like a generated one's, in the order of their identities.
func (d *Decisions) listHashed(ctx context.Context, namespaces []string, wanted func(manifest.Ref) bool) (found []*candidate, err error) {
	var mu sync.Mutex
	err = readAll(d.lists(d.options.kinds(), namespaces), func(l list) error {
		return d.cluster.ListMetadata(ctx, l.Resource, l.namespace, func(object metav1.Object) {
			if ref := manifest.NewRef(l.GroupKind(), object.GetNamespace(), object.GetName()); ref != ref.Family() && wanted(ref) {
				mu.Lock()
				defer mu.Unlock()
				found = append(found, newCandidate(l.GroupKind(), object))
			}
		})
	})
	slices.SortFunc(found, func(a, b *candidate) int { return a.Compare(b.Ref) })
	return found, err
}

// readContent replaces each candidate by the version whose content it saw, which is the only one that may be deleted.
// On the way it learns what the ConfigMaps themselves name.
func (d *Decisions) readContent(ctx context.Context, found *scan) error {
	releases := newInventories(d.options)
	read, room := make([]*candidate, len(d.candidates)), maxContent
	secretFamilies := map[manifest.Ref]bool{}
	err := found.readConfig(ctx, func(object *unstructured.Unstructured) {
		if manifest.HoldsSecrets(object) {
			secretFamilies[manifest.RefOf(object).Family()] = true
		}
		i, ok := slices.BinarySearchFunc(d.candidates, manifest.RefOf(object), func(c *candidate, ref manifest.Ref) int { return c.Compare(ref) })
		if !ok {
			return
		}
		c := newCandidate(d.candidates[i].GroupKind(), object)
		c.origin = handMade
		if hasOwnHash(object) || releases.shipped(object) {
			c.origin = generated
		}
		if d.candidates[i].action == record.ToDelete && c.origin == generated && c.GroupKind() == manifest.ConfigMap && room > 0 {
			c.content = contentOf(object)
			room -= sizeOf(c.content)
		}
		read[i] = c
	})
	d.candidates = slices.DeleteFunc(read, func(c *candidate) bool { return c == nil })
	for _, c := range d.candidates {
		if c.secret = secretFamilies[c.family]; c.secret {
			c.content = nil
		}
	}
	return err
}

// contentOf returns what it takes to create a ConfigMap again, or nil if the object is no well-formed one.
func contentOf(object *unstructured.Unstructured) *record.ConfigMapContent {
	configMap, err := manifest.As[corev1.ConfigMap](&unstructured.Unstructured{Object: manifest.Content(object)})
	if err != nil {
		return nil
	}
	return &record.ConfigMapContent{
		Labels:      configMap.Labels,
		Annotations: configMap.Annotations,
		Immutable:   configMap.Immutable != nil && *configMap.Immutable,
		Data:        configMap.Data,
		BinaryData:  configMap.BinaryData,
	}
}

func sizeOf(content *record.ConfigMapContent) int {
	if content == nil {
		return 0
	}
	return totalLength(content.Data) + totalLength(content.BinaryData) + totalLength(content.Annotations)
}

func totalLength[Value string | []byte](values map[string]Value) int {
	total := 0
	for key, value := range values {
		total += len(key) + len(value)
	}
	return total
}
