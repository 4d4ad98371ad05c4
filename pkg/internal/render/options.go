package render

import (
	"cmp"

	"sigs.k8s.io/kustomize/api/types"
)

// KustomizeVersion is the release of kustomize whose output a build equals.
const KustomizeVersion = "v5.8.1"

// Options are kustomize's build flags. The zero value is its defaults.
type Options struct {
	// Unrestricted lets a local kustomization load files from outside its directory.
	Unrestricted bool
	// Reorder is "legacy" or "none". The root kustomization's sortOptions win over it.
	Reorder string
	// ManagedByLabel adds the label app.kubernetes.io/managed-by.
	ManagedByLabel bool
	// Plugins allows generators and transformers that are not built in, and Helm.
	Plugins   bool
	Functions types.FnPluginLoadingOptions
	Helm      types.HelmConfig

	// The rest are kz's own.

	// Decrypt decrypts the files that SOPS has encrypted, and stands in for ksops.
	Decrypt bool
	// Keyless is for a render that is only inspected. Without Decrypt, it reads what it can of encrypted files.
	Keyless bool
	// Images are entries of 'images' in one more layer on top.
	Images []types.Image
	// Tree has the files, and is shared by builds whose other options are equal. Without one, a build reads the disk.
	Tree *Tree
}

func (o Options) pluginConfig() *types.PluginConfig {
	config := types.DisabledPluginConfig()
	config.HelmConfig = o.Helm
	config.HelmConfig.Enabled = o.Helm.Enabled || o.Plugins
	config.HelmConfig.Command = cmp.Or(o.Helm.Command, "helm")
	return config
}
