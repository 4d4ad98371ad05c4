package kube

import (
	"context"
	"fmt"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"
	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
)

// Resource is one kind, in one version, as the server serves it.
type Resource struct {
	schema.GroupVersionResource
	Kind       string
	Namespaced bool
	Verbs      []string
}

// BuiltIn returns the resource of a built-in kind that is namespaced and v1, such as a Secret or a workload. It needs no discovery.
func BuiltIn(kind schema.GroupKind) Resource {
	plural, _ := meta.UnsafeGuessKindToResource(kind.WithVersion("v1"))
	return Resource{GroupVersionResource: plural, Kind: kind.Kind, Namespaced: true}
}

// GroupKind returns the kind that the resource holds.
func (r Resource) GroupKind() schema.GroupKind { return schema.GroupKind{Group: r.Group, Kind: r.Kind} }

// Allows reports whether the resource has a verb at all, whoever asks.
func (r Resource) Allows(verb string) bool { return slices.Contains(r.Verbs, verb) }

func (r Resource) path(namespace, name string) string {
	root := path.Join("/apis", r.Group, r.Version)
	if r.Group == "" {
		root = path.Join("/api", r.Version)
	}
	if r.Namespaced && namespace != "" {
		root = path.Join(root, "namespaces", namespace)
	}
	return path.Join(root, r.Resource, name)
}

// Catalog is what the server serves.
type Catalog struct {
	// Preferred holds each kind once, in the version that the server prefers.
	Preferred []Resource
	// Unavailable are the aggregated APIs that are registered but down.
	Unavailable []schema.GroupVersion

	versions map[schema.GroupKind][]Resource
}

// Versions returns the versions in which a kind is served, the preferred one first.
func (c *Catalog) Versions(kind schema.GroupKind) []Resource { return c.versions[kind] }

// Find returns the resource that serves a kind in a version.
func (c *Catalog) Find(kind schema.GroupVersionKind) (Resource, bool) {
	for _, resource := range c.versions[kind.GroupKind()] {
		if resource.Version == kind.Version {
			return resource, true
		}
	}
	return Resource{}, false
}

// Discover reads the catalog in one round trip. It keeps no cache, which a new or deleted CRD would outdate.
// Its error is a [ConnectionError].
func (c *Cluster) Discover(ctx context.Context) (*Catalog, error) {
	var lists [2]apidiscoveryv2.APIGroupDiscoveryList
	var group errgroup.Group
	for i, root := range []string{"/api", "/apis"} {
		group.Go(func() error {
			result := c.raw.Get().AbsPath(root).SetHeader("Accept", discovery.AcceptV2+","+discovery.AcceptV1).Do(ctx)
			if err := decode(result, &lists[i]); err != nil {
				return err
			}
			if lists[i].Kind != "APIGroupDiscoveryList" {
				return fmt.Errorf("%s offers no aggregated discovery, which Kubernetes 1.30 and later do", root)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, c.Unreachable(err)
	}
	catalog := &Catalog{versions: map[schema.GroupKind][]Resource{}}
	for _, apiGroup := range slices.Concat(lists[0].Items, lists[1].Items) {
		for _, version := range apiGroup.Versions {
			catalog.add(apiGroup.Name, version)
		}
	}
	return catalog, nil
}

func (c *Catalog) add(group string, version apidiscoveryv2.APIVersionDiscovery) {
	groupVersion := schema.GroupVersion{Group: group, Version: version.Version}
	if version.Freshness == apidiscoveryv2.DiscoveryFreshnessStale {
		c.Unavailable = append(c.Unavailable, groupVersion)
		return
	}
	for _, served := range version.Resources {
		if served.ResponseKind == nil || served.ResponseKind.Kind == "" {
			continue
		}
		resource := Resource{
			GroupVersionResource: groupVersion.WithResource(served.Resource),
			Kind:                 served.ResponseKind.Kind,
			Namespaced:           served.Scope == apidiscoveryv2.ScopeNamespace,
			Verbs:                served.Verbs,
		}
		kind := resource.GroupKind()
		if len(c.versions[kind]) == 0 {
			c.Preferred = append(c.Preferred, resource)
		}
		c.versions[kind] = append(c.versions[kind], resource)
	}
}
