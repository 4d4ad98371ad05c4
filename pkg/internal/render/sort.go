package render

import (
	"cmp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
)

// sorted returns the objects in the order that the root kustomization, or else the flag, asks for.
func (l *layer) sorted() ([]*object, error) {
	options := l.k.SortOptions
	if options == nil {
		options = &types.SortOptions{Order: types.LegacySortOrder}
		if l.opts.Reorder == "none" {
			options.Order = types.FIFOSortOrder
		}
	}
	switch {
	case options.Order == types.LegacySortOrder:
		return legacyOrder(l.objects.all(), options.LegacySortOptions), nil
	case options.Order == types.FIFOSortOrder && options.LegacySortOptions == nil:
		return l.objects.all(), nil
	}
	return nil, failure(l.k.field("sortOptions").At, "set order to fifo or legacy, and legacySortOptions only with legacy", "these sortOptions are not valid")
}

func kindRanks(options *types.LegacySortOptions) map[string]int {
	if options == nil {
		options = &types.LegacySortOptions{
			OrderFirst: strings.Fields(`Namespace ResourceQuota StorageClass CustomResourceDefinition ServiceAccount PodSecurityPolicy
				Role ClusterRole RoleBinding ClusterRoleBinding ConfigMap Secret Endpoints Service LimitRange PriorityClass
				PersistentVolume PersistentVolumeClaim Deployment StatefulSet CronJob PodDisruptionBudget`),
			OrderLast: []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"},
		}
	}
	ranks := map[string]int{}
	for i, kind := range options.OrderFirst {
		ranks[kind] = i - len(options.OrderFirst)
	}
	for i, kind := range options.OrderLast {
		ranks[kind] = i + 1
	}
	return ranks
}

// legacyOrder sorts by the kind's rank, then by type, then by namespace and name, with kustomize's own sort keys.
func legacyOrder(objects []*object, options *types.LegacySortOptions) []*object {
	type keyed struct {
		*object

		rank      int
		kind, who string
	}
	ranks, keys := kindRanks(options), make([]keyed, len(objects))
	for i, o := range objects {
		keys[i] = keyed{
			object: o,
			rank:   ranks[o.id.Kind],
			kind:   cmp.Or(o.id.Group, "~G") + "_" + cmp.Or(o.id.Version, "~V") + "_" + o.id.Kind,
			who:    cmp.Or(o.id.Namespace, "~X") + "|" + cmp.Or(o.id.Name, "~N"),
		}
	}
	slices.SortFunc(keys, func(a, b keyed) int {
		byKind := strings.Compare(a.kind, b.kind)
		// The built-in Namespace goes before custom kinds of that name.
		if a.id.Kind == types.NamespaceKind && b.id.Kind == types.NamespaceKind && (a.id.Group == "" || b.id.Group == "") {
			byKind = -byKind
		}
		return cmp.Or(a.rank-b.rank, byKind, strings.Compare(a.who, b.who))
	})
	sorted := make([]*object, len(keys))
	for i, key := range keys {
		sorted[i] = key.object
	}
	return sorted
}
