package manifest

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// KnownClusterScoped reports whether a kind is known, with no cluster to ask, to belong to no namespace.
func KnownClusterScoped(kind schema.GroupKind) bool {
	return slices.Contains(clusterScopedKinds[kind.Group], kind.Kind) || kind.Group == "constraints.gatekeeper.sh"
}

// clusterScopedKinds holds, by group, the built-in kinds and some well-known custom ones.
var clusterScopedKinds = map[string][]string{
	"": {"Namespace", "Node", "PersistentVolume", "ComponentStatus"},
	"admissionregistration.k8s.io": {
		"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "MutatingAdmissionPolicy",
		"MutatingAdmissionPolicyBinding", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
	},
	"apiextensions.k8s.io":         {"CustomResourceDefinition"},
	"apiregistration.k8s.io":       {"APIService"},
	"certificates.k8s.io":          {"CertificateSigningRequest", "ClusterTrustBundle"},
	"policy":                       {"PodSecurityPolicy"},
	"storagemigration.k8s.io":      {"StorageVersionMigration"},
	"flowcontrol.apiserver.k8s.io": {"FlowSchema", "PriorityLevelConfiguration"},
	"networking.k8s.io":            {"IngressClass", "IPAddress", "ServiceCIDR"},
	"node.k8s.io":                  {"RuntimeClass"},
	RBACGroup:                      {"ClusterRole", "ClusterRoleBinding"},
	"resource.k8s.io":              {"DeviceClass", "DeviceTaintRule", "ResourceSlice"},
	"scheduling.k8s.io":            {"PriorityClass"},
	"storage.k8s.io":               {"CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"},

	"apiextensions.crossplane.io": {"Composition", "CompositeResourceDefinition"},
	"argoproj.io":                 {"ClusterWorkflowTemplate", "ClusterAnalysisTemplate"},
	"cert-manager.io":             {"ClusterIssuer"},
	"cilium.io":                   {"CiliumClusterwideNetworkPolicy"},
	"external-secrets.io":         {"ClusterSecretStore", "ClusterExternalSecret"},
	"gateway.networking.k8s.io":   {"GatewayClass"},
	"karpenter.k8s.aws":           {"EC2NodeClass"},
	"karpenter.sh":                {"NodePool", "NodeClaim"},
	"keda.sh":                     {"ClusterTriggerAuthentication"},
	"kyverno.io":                  {"ClusterPolicy", "ClusterCleanupPolicy"},
	"pkg.crossplane.io":           {"Provider", "Configuration", "Function"},
	"policy.networking.k8s.io":    {"AdminNetworkPolicy", "BaselineAdminNetworkPolicy"},
	"snapshot.storage.k8s.io":     {"VolumeSnapshotClass", "VolumeSnapshotContent"},
	"templates.gatekeeper.sh":     {"ConstraintTemplate"},
	"triggers.tekton.dev":         {"ClusterTriggerBinding", "ClusterInterceptor"},
	"trust.cert-manager.io":       {"Bundle"},
}
