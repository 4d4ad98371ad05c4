package configref

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// InVolume returns a volume's references, in the order in which the kubelet writes their files.
func InVolume(volume *corev1.Volume) []Reference {
	var refs []Reference
	files := func(items []corev1.KeyToPath) Reference {
		return Reference{Via: Volume, Items: items}
	}
	if source := volume.ConfigMap; source != nil {
		refs = append(refs, files(source.Items).to(manifest.ConfigMap, &source.Name, source.Optional))
	}
	if source := volume.Secret; source != nil {
		refs = append(refs, files(source.Items).to(manifest.Secret, &source.SecretName, source.Optional))
	}
	if volume.Projected != nil {
		for _, projection := range volume.Projected.Sources {
			for i := range refs {
				refs[i].Overwritten = append(refs[i].Overwritten, otherFiles(projection)...)
			}
			if source := projection.ConfigMap; source != nil {
				refs = append(refs, files(source.Items).to(manifest.ConfigMap, &source.Name, source.Optional))
			}
			if source := projection.Secret; source != nil {
				refs = append(refs, files(source.Items).to(manifest.Secret, &source.Name, source.Optional))
			}
		}
	}
	if name := driverSecret(&volume.VolumeSource); name != nil {
		refs = append(refs, credentials(name))
	}
	return refs
}

// otherFiles returns the paths that a projection fills with something other than a ConfigMap or Secret.
func otherFiles(projection corev1.VolumeProjection) []string {
	var paths []string
	switch {
	case projection.DownwardAPI != nil:
		for _, item := range projection.DownwardAPI.Items {
			paths = append(paths, item.Path)
		}
	case projection.ServiceAccountToken != nil:
		paths = []string{projection.ServiceAccountToken.Path}
	case projection.ClusterTrustBundle != nil:
		paths = []string{projection.ClusterTrustBundle.Path}
	case projection.PodCertificate != nil:
		files := projection.PodCertificate
		paths = []string{files.CredentialBundlePath, files.KeyPath, files.CertificateChainPath}
	}
	return paths
}

// HoldsConfig reports whether a volume gives a container files from a ConfigMap or Secret that the Pod's author chose.
// The volume that admission adds for the service account's token and the cluster's certificate does not.
func HoldsConfig(volume *corev1.Volume) bool {
	return !IsServiceAccountVolume(volume) && slices.ContainsFunc(InVolume(volume), func(ref Reference) bool { return ref.Via == Volume })
}

// IsServiceAccountVolume reports whether a volume is the one that the API server adds to every Pod.
func IsServiceAccountVolume(volume *corev1.Volume) bool {
	return strings.HasPrefix(volume.Name, "kube-api-access-")
}

// driverSecret returns the name of the Secret with which a storage driver signs in.
func driverSecret(source *corev1.VolumeSource) *string {
	var ref *corev1.LocalObjectReference
	switch {
	case source.AzureFile != nil:
		return &source.AzureFile.SecretName
	case source.CSI != nil:
		ref = source.CSI.NodePublishSecretRef
	case source.CephFS != nil:
		ref = source.CephFS.SecretRef
	case source.Cinder != nil:
		ref = source.Cinder.SecretRef
	case source.FlexVolume != nil:
		ref = source.FlexVolume.SecretRef
	case source.ISCSI != nil:
		ref = source.ISCSI.SecretRef
	case source.RBD != nil:
		ref = source.RBD.SecretRef
	case source.ScaleIO != nil:
		ref = source.ScaleIO.SecretRef
	case source.StorageOS != nil:
		ref = source.StorageOS.SecretRef
	}
	if ref == nil {
		return nil
	}
	return &ref.Name
}

func credentials(name *string) Reference {
	return Reference{Kind: manifest.Secret, Name: name, Via: Credentials}
}
