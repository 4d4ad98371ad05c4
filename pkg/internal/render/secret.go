package render

import (
	"slices"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// containsAny returns a [yamldoc.Edit.Secret] for a step that copies whole secret values into others.
func containsAny(secrets []string) func(written string) bool {
	return func(written string) bool {
		return slices.ContainsFunc(secrets, func(secret string) bool { return secret != "" && strings.Contains(written, secret) })
	}
}

// secretsMoved returns the secret values that a patch's move and copy operations take to another place.
func (p jsonPatch) secretsMoved(objects []*object) (secrets []string) {
	for _, operation := range p.text.Items() {
		if from := operation.Get("from"); from != nil {
			for _, o := range objects {
				secrets = append(secrets, o.facts.Root.Follow(trace.SplitPointer(from.Text())...).SecretValues()...)
			}
			secrets = append(secrets, p.text.SecretValues()...)
		}
	}
	return secrets
}
