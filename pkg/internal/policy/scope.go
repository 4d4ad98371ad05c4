package policy

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// clusterScopedKinds holds, by group, the built-in kinds and some well-known custom ones. No cluster is there to ask.
var clusterScopedKinds = map[string][]string{
	"": {"Namespace", "Node", "PersistentVolume"},
	"admissionregistration.k8s.io": {
		"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "MutatingAdmissionPolicy",
		"MutatingAdmissionPolicyBinding", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
	},
	"apiextensions.k8s.io":         {"CustomResourceDefinition"},
	"apiregistration.k8s.io":       {"APIService"},
	"certificates.k8s.io":          {"CertificateSigningRequest", "ClusterTrustBundle"},
	"flowcontrol.apiserver.k8s.io": {"FlowSchema", "PriorityLevelConfiguration"},
	"networking.k8s.io":            {"IngressClass", "IPAddress", "ServiceCIDR"},
	"node.k8s.io":                  {"RuntimeClass"},
	manifest.RBACGroup:             {"ClusterRole", "ClusterRoleBinding"},
	"resource.k8s.io":              {"DeviceClass", "DeviceTaintRule", "ResourceSlice"},
	"scheduling.k8s.io":            {"PriorityClass"},
	"storage.k8s.io":               {"CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"},

	"cert-manager.io":           {"ClusterIssuer"},
	"external-secrets.io":       {"ClusterSecretStore", "ClusterExternalSecret"},
	"gateway.networking.k8s.io": {"GatewayClass"},
	"kyverno.io":                {"ClusterPolicy"},
	"snapshot.storage.k8s.io":   {"VolumeSnapshotClass", "VolumeSnapshotContent"},
}

func noClusterScoped(render Render) []breach {
	defined := map[schema.GroupKind]bool{}
	for _, object := range render.Objects {
		if spec := manifest.MapAt(object.Object, "spec"); object.Ref().GroupKind() == manifest.CRD && spec["scope"] == "Cluster" {
			defined[schema.GroupKind{Group: manifest.StringAt(spec, "group"), Kind: manifest.StringAt(spec, "names", "kind")}] = true
		}
	}
	var breaches []breach
	for _, object := range render.Objects {
		if ref := object.Ref(); defined[ref.GroupKind()] || slices.Contains(clusterScopedKinds[ref.Group], ref.Kind) {
			breaches = append(breaches, breach{
				at:      object.Source,
				message: ref.String() + " belongs to the whole cluster, not to a namespace",
				fix:     "move it to an overlay that the cluster's administrators ship",
			})
		}
	}
	return breaches
}
