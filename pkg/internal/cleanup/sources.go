package cleanup

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

var (
	ingress = schema.GroupKind{Group: "networking.k8s.io", Kind: "Ingress"}

	// Unless all of these can be listed, clean-up fails.
	workloadKinds = append(workload.Kinds(), controllerRevision)
	// These built-in kinds can name a ConfigMap or a Secret, in a field or an annotation.
	otherKinds = []schema.GroupKind{
		manifest.ServiceAccount, manifest.Service, manifest.PodTemplate, manifest.Role, ingress,
		{Group: "networking.k8s.io", Kind: "IngressClass"},
		{Group: "admissionregistration.k8s.io", Kind: "ValidatingAdmissionPolicyBinding"},
		{Group: "admissionregistration.k8s.io", Kind: "MutatingAdmissionPolicyBinding"},
	}
	// These can name only a Secret.
	secretUserKinds = []schema.GroupKind{
		manifest.Volume, manifest.Claim,
		{Group: "storage.k8s.io", Kind: "StorageClass"},
		{Group: "admissionregistration.k8s.io", Kind: "ValidatingWebhookConfiguration"},
		{Group: "admissionregistration.k8s.io", Kind: "MutatingWebhookConfiguration"},
	}
)

// otherSources returns the resources, beyond workloads and ConfigMaps, that may name a member.
func otherSources(catalog *kube.Catalog, secrets bool) []kube.Resource {
	return slices.DeleteFunc(slices.Clone(catalog.Preferred), func(resource kube.Resource) bool {
		kind := resource.GroupKind()
		mayName := storesCustomObjects(kind.Group) || slices.Contains(otherKinds, kind) || secrets && slices.Contains(secretUserKinds, kind)
		return !mayName || !resource.Allows("list")
	})
}

// storesCustomObjects leaves out the metrics APIs, which compute what they serve.
func storesCustomObjects(group string) bool {
	return manifest.IsCustom(schema.GroupKind{Group: group}) && !strings.HasSuffix(group, "metrics.k8s.io")
}

// gap is a resource that could not be listed.
type gap struct {
	kube.Resource
	// elsewhere is true if the namespaces being cleaned could be read, and only the others could not.
	elsewhere bool
}

// hides reports whether the gap is reason enough to keep every object of a kind. What lies outside the namespace
// is not, nor is a kind that only ever mentions a name: whoever holds just one namespace could never clean it.
func (g gap) hides(kind schema.GroupKind) bool {
	if g.elsewhere || !g.Namespaced {
		return false
	}
	return storesCustomObjects(g.Group) || kind == manifest.Secret && (g.GroupKind() == ingress || g.GroupKind() == manifest.ServiceAccount)
}

// hiding returns the names of the gaps that hide references to a kind.
func hiding(gaps []gap, kind schema.GroupKind) []string {
	return namesOf(gaps, func(g gap) bool { return g.hides(kind) })
}

func namesOf(gaps []gap, test func(gap) bool) []string {
	var names []string
	for _, g := range gaps {
		if test(g) {
			names = append(names, g.GroupResource().String())
		}
	}
	slices.Sort(names)
	return names
}
