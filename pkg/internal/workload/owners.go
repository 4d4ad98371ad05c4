package workload

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

const (
	// Owner references can form a loop. A Knative Service, the deepest common case, has five levels.
	maxOwnerDepth = 10
	// Up to this many owners of one kind in one namespace are read by name. More are listed.
	maxOwnerGets = 16
)

// OwnedPod is a live Pod, with the object that it belongs to. A bare Pod belongs to itself.
type OwnedPod struct {
	*corev1.Pod
	Workload manifest.Ref
}

// Owner is one object above a Pod.
type Owner struct {
	manifest.Ref
	UID types.UID
	// Metadata is nil if the owner is gone or could not be read. A chain ends there.
	Metadata metav1.Object
	// Err says why it could not be read.
	Err error
}

// Chain holds a Pod's owners, from the nearest to the top. It is empty for a bare Pod.
type Chain []Owner

// Top returns the last owner in the chain of a Pod, or the Pod itself if it has none.
func (c Chain) Top(pod *corev1.Pod) Owner {
	if len(c) == 0 {
		return Owner{Ref: manifest.NewRef(manifest.Pod, pod.Namespace, pod.Name), UID: pod.UID, Metadata: pod}
	}
	return c[len(c)-1]
}

// Owners follows owner references. It reads only metadata, and each owner once. It is not safe for concurrent use.
type Owners struct {
	cluster *kube.Cluster
	catalog *kube.Catalog
	cache   map[types.UID]Owner
}

// NewOwners returns an empty cache. It sends no request.
func NewOwners(cluster *kube.Cluster) *Owners {
	return &Owners{cluster: cluster, cache: map[types.UID]Owner{}}
}

// Add caches an object that the caller has read already.
func (o *Owners) Add(kind schema.GroupKind, object metav1.Object) {
	ref := manifest.NewRef(kind, object.GetNamespace(), object.GetName())
	o.cache[object.GetUID()] = Owner{Ref: ref, UID: object.GetUID(), Metadata: object}
}

// Chains returns the owners of each Pod, in the Pods' order. It reads one level of all chains at a time.
// A read that failed is tried again at the next call, unless it was forbidden.
func (o *Owners) Chains(ctx context.Context, pods []*corev1.Pod) []Chain {
	maps.DeleteFunc(o.cache, func(_ types.UID, owner Owner) bool { return owner.Err != nil && !apierrors.IsForbidden(owner.Err) })
	chains := make([]Chain, len(pods))
	for range maxOwnerDepth {
		next := map[int]Owner{}
		for i, pod := range pods {
			if owner, ok := ownerOf(chains[i].Top(pod).Metadata); ok {
				next[i] = owner
			}
		}
		o.read(ctx, slices.Collect(maps.Values(next)))
		for i, owner := range next {
			chains[i] = append(chains[i], o.cache[owner.UID])
		}
	}
	return chains
}

// ownerOf prefers the controller. Some operators do not mark themselves as one. A static Pod's Node is no workload.
func ownerOf(object metav1.Object) (Owner, bool) {
	if object == nil || len(object.GetOwnerReferences()) == 0 {
		return Owner{}, false
	}
	reference := &object.GetOwnerReferences()[0]
	if controller := metav1.GetControllerOfNoCopy(object); controller != nil {
		reference = controller
	}
	kind := schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind).GroupKind()
	return Owner{Ref: manifest.NewRef(kind, object.GetNamespace(), reference.Name), UID: reference.UID}, kind != schema.GroupKind{Kind: "Node"}
}

// batch holds the owners of one kind in one namespace.
type batch struct {
	resource  kube.Resource
	namespace string
	owners    []Owner
}

// read caches the owners that are not cached yet.
func (o *Owners) read(ctx context.Context, owners []Owner) {
	batches := map[manifest.Ref]*batch{}
	for _, owner := range owners {
		if _, cached := o.cache[owner.UID]; cached {
			continue
		}
		resource, served, err := o.resourceOf(ctx, owner.GroupKind())
		if served && !resource.Namespaced {
			owner.Namespace = ""
		}
		owner.Err = err
		o.cache[owner.UID] = owner
		if !served {
			continue
		}
		key := manifest.NewRef(owner.GroupKind(), owner.Namespace, "")
		if batches[key] == nil {
			batches[key] = &batch{resource: resource, namespace: owner.Namespace}
		}
		batches[key].owners = append(batches[key].owners, owner)
	}
	all := slices.Collect(maps.Values(batches))
	kube.Each(all, func(_ int, b *batch) { b.read(ctx, o.cluster) })
	for _, b := range all {
		for _, owner := range b.owners {
			o.cache[owner.UID] = owner
		}
	}
}

// resourceOf asks the server only about kinds that are not built-in workloads.
func (o *Owners) resourceOf(ctx context.Context, kind schema.GroupKind) (resource kube.Resource, served bool, err error) {
	if slices.Contains(Kinds(), kind) {
		return kube.BuiltIn(kind), true, nil
	}
	if o.catalog == nil {
		if o.catalog, err = o.cluster.Discover(ctx); err != nil {
			return resource, false, err
		}
	}
	if versions := o.catalog.Versions(kind); len(versions) > 0 {
		return versions[0], true, nil
	}
	return resource, false, nil
}

func (b *batch) read(ctx context.Context, cluster *kube.Cluster) {
	client := cluster.Metadata.Resource(b.resource.GroupVersionResource).Namespace(b.namespace)
	if len(b.owners) > maxOwnerGets {
		index := map[types.UID]*Owner{}
		for i := range b.owners {
			index[b.owners[i].UID] = &b.owners[i]
		}
		err := kube.EachPage(ctx, client.List, metav1.ListOptions{}, func(page *metav1.PartialObjectMetadataList) {
			for _, item := range page.Items {
				if owner := index[item.UID]; owner != nil {
					owner.Metadata = &item
				}
			}
		})
		if err == nil { // Otherwise the role may still allow a get.
			return
		}
	}
	kube.Each(b.owners, func(i int, owner Owner) {
		switch found, err := client.Get(ctx, owner.Name, metav1.GetOptions{}); {
		case err == nil && found.UID == owner.UID:
			b.owners[i].Metadata = found
		case !apierrors.IsNotFound(err):
			b.owners[i].Err = err
		}
	})
}
