package yamldoc

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// secrecy is what a value's place in its document says about it.
type secrecy int

const (
	public secrecy = iota
	// secretMetadata is a Secret's metadata, of which only some fields are public.
	secretMetadata
	hidden
)

// ofField returns the secrecy of a map's field. inSecret says that the map is a Secret.
func (s secrecy) ofField(key string, inSecret bool) secrecy {
	switch {
	case s == hidden, key == corev1.LastAppliedConfigAnnotation, strings.EqualFold(key, "literals"):
		return hidden
	case inSecret && key == "metadata":
		return secretMetadata
	case (inSecret || s == secretMetadata) && !manifest.IsPublicInSecret(key, s == secretMetadata):
		return hidden
	}
	return public
}

// isSecret reports whether a map is a Secret, at whatever depth: lists and templates hold some too.
func isSecret(node *yaml.Node) bool {
	var kind, metadata bool
	for i := 0; i+1 < len(node.Content); i += 2 {
		kind = kind || node.Content[i].Value == "kind" && keyOf(node.Content[i+1]) == "Secret"
		metadata = metadata || node.Content[i].Value == "metadata"
	}
	return kind && metadata
}
