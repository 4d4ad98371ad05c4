package manifest

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	// StoreLabel marks the objects in which kz keeps its own records. Its value says what they hold.
	StoreLabel = "kubectl-kz/store"

	managerPrefix = "kz/"
)

// Manager returns the field manager that a release applies as.
func Manager(release string) string { return managerPrefix + release }

// Managers returns who has written to an object, without their fields: decoding those is slow, and seldom needed.
func Managers(object metav1.Object) []metav1.ManagedFieldsEntry {
	raw, ok := object.(*unstructured.Unstructured)
	if !ok {
		return object.GetManagedFields()
	}
	var managers []metav1.ManagedFieldsEntry
	for _, entry := range MapsAt(MapAt(raw.Object, "metadata"), "managedFields") {
		managers = append(managers, metav1.ManagedFieldsEntry{
			Manager:     StringAt(entry, "manager"),
			Operation:   metav1.ManagedFieldsOperationType(StringAt(entry, "operation")),
			Subresource: StringAt(entry, "subresource"),
		})
	}
	return managers
}

// Releases returns the names of the releases that have applied an object.
func Releases(object metav1.Object) []string {
	var names []string
	for _, entry := range Managers(object) {
		name, ok := strings.CutPrefix(entry.Manager, managerPrefix)
		if ok && entry.Operation == metav1.ManagedFieldsOperationApply {
			names = append(names, name)
		}
	}
	return names
}

// IsRelease reports whether an entry of managed fields is some release's.
func IsRelease(entry metav1.ManagedFieldsEntry) bool {
	return strings.HasPrefix(entry.Manager, managerPrefix)
}

// The names of the tools that kz knows more of than their marks.
const (
	Helm   = "Helm"
	ArgoCD = "Argo CD"
	Flux   = "Flux"
)

// The marks that hold a tool's own name for what it deploys.
const (
	helmRelease       = "meta.helm.sh/release-name"
	argoInstance      = "argocd.argoproj.io/instance"
	argoTrackingID    = "argocd.argoproj.io/tracking-id"
	fluxKustomization = "kustomize.toolkit.fluxcd.io/name"
	fluxHelmRelease   = "helm.toolkit.fluxcd.io/name"
)

// Tool is another deploy tool, and the marks by which it claims an object.
type Tool struct {
	Name        string
	Labels      []string
	Annotations []string
	// Managers are the field managers that it writes as.
	Managers []string
}

// Instance returns the name of the tool's release, application or kustomization that has an object, or "".
func (t Tool) Instance(object metav1.Object) string {
	labels, annotations := object.GetLabels(), object.GetAnnotations()
	switch t.Name {
	case Helm:
		return annotations[helmRelease]
	case ArgoCD:
		application, _, _ := strings.Cut(annotations[argoTrackingID], ":")
		return cmp.Or(application, labels[argoInstance])
	case Flux:
		return cmp.Or(labels[fluxKustomization], labels[fluxHelmRelease])
	}
	return ""
}

// ManagedByLabel is no tool's mark: charts that kustomize inflates have it too.
const ManagedByLabel = "app.kubernetes.io/managed-by"

var tools = []Tool{
	{
		Name:        Helm,
		Annotations: []string{helmRelease, "meta.helm.sh/release-namespace"},
		Managers:    []string{"helm", "helm-controller"},
	},
	{
		Name:        ArgoCD,
		Labels:      []string{argoInstance},
		Annotations: []string{argoTrackingID},
		Managers:    []string{"argocd-controller", "argocd-application-controller"},
	},
	{
		Name: Flux,
		Labels: []string{
			fluxKustomization, "kustomize.toolkit.fluxcd.io/namespace",
			fluxHelmRelease, "helm.toolkit.fluxcd.io/namespace",
		},
		Managers: []string{"kustomize-controller"},
	},
	{
		Name:        "kapp",
		Labels:      []string{"kapp.k14s.io/app"},
		Annotations: []string{"kapp.k14s.io/identity"},
		Managers:    []string{"kapp"},
	},
}

// OtherTools returns the deploy tools that claim an object, by a mark or as one of its field managers.
func OtherTools(object metav1.Object) []Tool {
	labels, annotations := object.GetLabels(), object.GetAnnotations()
	managers := map[string]string{}
	for _, entry := range Managers(object) {
		managers[entry.Manager] = entry.APIVersion
	}
	var claimants []Tool
	for _, tool := range tools {
		if hasAny(labels, tool.Labels) || hasAny(annotations, tool.Annotations) || hasAny(managers, tool.Managers) {
			claimants = append(claimants, tool)
		}
	}
	return claimants
}

func hasAny(values map[string]string, keys []string) bool {
	for _, key := range keys {
		if _, ok := values[key]; ok {
			return true
		}
	}
	return false
}
