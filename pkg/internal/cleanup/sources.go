package cleanup

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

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

// otherSources returns the resources, beyond workloads and ConfigMaps, that may name a candidate.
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

// declaredKinds returns the kinds of the releases' objects that are read nowhere else. Only their owners matter.
func declaredKinds(options Options) []schema.GroupKind {
	read := slices.Concat(workloadKinds, otherKinds, options.kinds())
	if options.Secrets {
		read = append(read, secretUserKinds...)
	}
	kinds := sets.New[schema.GroupKind]()
	for _, release := range options.Releases {
		for _, object := range release.Owned {
			if object.Namespace != "" && !manifest.IsCustom(object.GroupKind()) {
				kinds.Insert(object.GroupKind())
			}
		}
	}
	return kinds.Delete(read...).UnsortedList()
}
