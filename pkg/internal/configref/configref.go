// Package configref is the one place that knows how a Pod refers to ConfigMaps and Secrets.
package configref

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// Via is the kind of field that holds a reference.
type Via int

// The ways in which a Pod refers to config.
const (
	Env Via = iota
	EnvFrom
	Volume
	// Credentials are for the kubelet's own use, to pull an image or attach a volume. No container sees them.
	Credentials
)

// Reference is one place where a Pod names a ConfigMap or Secret.
type Reference struct {
	Kind schema.GroupKind
	// Name points into the Pod's spec, so that a caller can rewrite the reference.
	Name     *string
	Via      Via
	Optional bool

	// Key is set for Env.
	Key string
	// Prefix is set for EnvFrom.
	Prefix string
	// Items is set for Volume. Without any, every key is a file.
	Items []corev1.KeyToPath
	// Overwritten holds the paths at which a later source of another kind, such as a token, puts its own files.
	Overwritten []string
}

// Source returns the object that is named, for a Pod in the given namespace.
func (r Reference) Source(namespace string) manifest.Ref {
	return manifest.NewRef(r.Kind, namespace, *r.Name)
}

// InPod returns every reference in a Pod's spec.
func InPod(spec *corev1.PodSpec) []Reference {
	var refs []Reference
	for _, container := range Containers(spec) {
		refs = append(refs, InContainer(container)...)
	}
	for i := range spec.Volumes {
		refs = append(refs, InVolume(&spec.Volumes[i])...)
	}
	for i := range spec.ImagePullSecrets {
		refs = append(refs, credentials(&spec.ImagePullSecrets[i].Name))
	}
	return refs
}

// Containers returns a Pod's init, ordinary and ephemeral containers, in place.
func Containers(spec *corev1.PodSpec) []*corev1.Container {
	var all []*corev1.Container
	for i := range spec.InitContainers {
		all = append(all, &spec.InitContainers[i])
	}
	for i := range spec.Containers {
		all = append(all, &spec.Containers[i])
	}
	for i := range spec.EphemeralContainers {
		all = append(all, (*corev1.Container)(&spec.EphemeralContainers[i].EphemeralContainerCommon))
	}
	return all
}

// InContainer returns the references in a container's environment, in the order in which the kubelet takes them.
func InContainer(container *corev1.Container) []Reference {
	var refs []Reference
	for _, from := range container.EnvFrom {
		ref := Reference{Via: EnvFrom, Prefix: from.Prefix}
		if source := from.ConfigMapRef; source != nil {
			refs = append(refs, ref.to(manifest.ConfigMap, &source.Name, source.Optional))
		}
		if source := from.SecretRef; source != nil {
			refs = append(refs, ref.to(manifest.Secret, &source.Name, source.Optional))
		}
	}
	for _, variable := range container.Env {
		if ref, ok := InVariable(variable); ok {
			refs = append(refs, ref)
		}
	}
	return refs
}

// InVariable returns the reference that an entry of env takes its value from, if it has one.
func InVariable(variable corev1.EnvVar) (Reference, bool) {
	ref := Reference{Via: Env}
	switch from := variable.ValueFrom; {
	case from != nil && from.ConfigMapKeyRef != nil:
		ref.Key = from.ConfigMapKeyRef.Key
		return ref.to(manifest.ConfigMap, &from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Optional), true
	case from != nil && from.SecretKeyRef != nil:
		ref.Key = from.SecretKeyRef.Key
		return ref.to(manifest.Secret, &from.SecretKeyRef.Name, from.SecretKeyRef.Optional), true
	}
	return Reference{}, false
}

func (r Reference) to(kind schema.GroupKind, name *string, optional *bool) Reference {
	r.Kind, r.Name, r.Optional = kind, name, ptr.Deref(optional, false)
	return r
}
