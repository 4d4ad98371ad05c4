package yamldoc

import (
	"slices"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// Copier copies objects for another build. A node that stands in several places does so in the copies too:
// kustomize's labels are such nodes, and its output depends on that.
type Copier map[*yaml.Node]*yaml.Node

// Copy returns a copy of an object, without the marks of this build's patches.
func (c Copier) Copy(object *yaml.RNode) *yaml.RNode { return yaml.NewRNode(c.node(object.Document())) }

func (c Copier) node(of *yaml.Node) *yaml.Node {
	if known := c[of]; known != nil || of == nil {
		return known
	}
	node := new(*of)
	c[of] = node
	node.Column, node.Alias, node.Content = columnOf(of), c.node(of.Alias), slices.Clone(of.Content)
	for i, child := range node.Content {
		node.Content[i] = c.node(child)
	}
	return node
}

// Copied returns how many values count against [MaxCopied] so far.
func (p *Parser) Copied() int { return int(p.copied.Load()) }

// AddCopied counts the copies of a part that another parser has read.
func (p *Parser) AddCopied(values int, at manifest.Position) error {
	return p.copy(values, new(Spare), at)
}
