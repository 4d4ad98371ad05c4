package settings

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Contexts are the kubeconfig contexts that an overlay is for, in the order in which it goes to them.
type Contexts []ContextGroup

// ContextGroup is one entry of [Contexts]: a context, or several that go side by side.
type ContextGroup []string

// Names returns every context, in order.
func (c Contexts) Names() []string { return slices.Concat(c...) }

// MayHaveContexts reports whether an overlay's kz.yaml has that word, for a file that [Load] refuses.
func MayHaveContexts(dir string) bool {
	return slices.ContainsFunc([]string{FileName, "kz.yml"}, func(name string) bool {
		content, _ := readBounded(filepath.Join(dir, name)) // Load says why it cannot be read.
		return bytes.Contains(content, []byte("contexts"))
	})
}

func (d *decoder) contextGroup(node *yaml.Node, group *ContextGroup) {
	entries := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode && len(node.Content) > 0 {
		entries = node.Content
	}
	for _, entry := range entries {
		var name string
		if d.spend(entry) && d.scalar(resolved(entry), &name, "an entry of contexts", "a context's name, or a list of names") {
			*group = append(*group, name)
		}
	}
}

func (c Contexts) check(mistakes *Mistakes, at keyLines) {
	position, set := at["contexts"]
	if set && len(c) == 0 {
		mistakes.Addf(position, "contexts is empty; list at least one, or remove the key to allow any context")
	}
	seen := map[string]bool{}
	for _, name := range c.Names() {
		if strings.TrimSpace(name) == "" {
			mistakes.Addf(position, "a context has no name; write it as 'kubectl config get-contexts' prints it")
		} else if seen[name] {
			mistakes.Addf(position, "context %q is listed twice; keep one", name)
		}
		seen[name] = true
	}
}
