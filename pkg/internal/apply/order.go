package apply

import (
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

// The steps of an apply. Each may rely on those before it.
const (
	homes     = iota // Namespaces and CRDs
	rules            // what admission looks up: accounts, roles, classes, limits
	resources        // config, Services, claims, bindings and custom resources
	workloads
	gates // webhooks and aggregated APIs, which would refuse requests until their workloads run
	stepCount
)

func steps(entries []*changeset.Entry) [][]*changeset.Entry {
	all := make([][]*changeset.Entry, stepCount)
	for _, entry := range entries {
		all[stepOf(entry)] = append(all[stepOf(entry)], entry)
	}
	return all
}

// removalSteps go the other way, except that custom resources go before the workloads: one of those may be the
// operator that has to clear their finalizers.
func removalSteps(entries []*changeset.Entry) [][]*changeset.Entry {
	all := steps(entries)
	isCustom := func(entry *changeset.Entry) bool { return manifest.IsCustom(entry.Ref.GroupKind()) }
	custom := changeset.Filter(all[resources], isCustom)
	all[resources] = slices.DeleteFunc(all[resources], isCustom)
	all = slices.Insert(all, gates, custom)
	slices.Reverse(all)
	return all
}

func stepOf(entry *changeset.Entry) int {
	_, hasPods := workload.TemplatePath(entry.Ref.GroupKind())
	switch group := entry.Ref.Group; {
	case entry.Is(manifest.Namespace, manifest.CRD):
		return homes
	case entry.Is(manifest.ServiceAccount, manifest.Role, manifest.ClusterRole, manifest.PriorityClass, manifest.RuntimeClass,
		manifest.LimitRange, manifest.Quota), group == "storage.k8s.io", entry.Ref.Kind == "IngressClass":
		return rules
	case hasPods:
		return workloads
	case group == "admissionregistration.k8s.io", group == "apiregistration.k8s.io":
		return gates
	}
	return resources
}
