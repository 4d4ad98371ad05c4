package yamldoc

import (
	"fmt"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

const (
	// MaxCopied is how many values the copies of one build may add: aliases, JSON patches' copies, replacements and vars.
	MaxCopied  = 500_000
	maxNesting = 200
	// bytesPerSpare lets a document's aliases stand for about as many values as it has.
	bytesPerSpare = 8
)

// checkAliases refuses aliases that hold themselves, and a document that expands past the limits, before anything follows them.
func (p *Parser) checkAliases(text Text, document *yaml.Node) (aliasUse, error) {
	counter := aliasCounter{parser: p, text: text, spare: Spare(len(text.Data) / bytesPerSpare)}
	_, err := counter.measure(document)
	return counter.aliasUse, err
}

// aliasUse says whether a document has anchors, and merge keys.
type aliasUse struct{ anchors, merges bool }

// expand returns a copy with no anchors, aliases or merge keys. The library copies each map at each depth, and searches
// it for each key. So it gets only the values that a merge key may affect, as those have quirks.
func (u aliasUse) expand(node *yaml.Node) (*yaml.Node, error) {
	isMerged := node.Kind == yaml.MappingNode && slices.ContainsFunc(node.Content, func(child *yaml.Node) bool { return child.Value == "<<" })
	switch {
	case isMerged || u.merges && node.Kind == yaml.AliasNode:
		expanded := yaml.NewRNode(yaml.CopyYNode(node))
		err := expanded.DeAnchor()
		return expanded.YNode(), err
	case node.Kind == yaml.AliasNode:
		return u.expand(node.Alias)
	}
	expanded := *node
	expanded.Anchor, expanded.Content = "", slices.Clone(node.Content)
	for i, child := range node.Content {
		var err error
		if expanded.Content[i], err = u.expand(child); err != nil {
			return nil, err
		}
	}
	return &expanded, nil
}

type aliasCounter struct {
	aliasUse

	parser *Parser
	text   Text
	spare  Spare
	// sizes has the expanded size of each anchored value that is complete.
	sizes map[*yaml.Node]size
}

type size struct{ values, depth int }

func (c *aliasCounter) measure(node *yaml.Node) (size, error) {
	if node.Kind == yaml.AliasNode {
		return c.measureAlias(node)
	}
	total := size{values: 1 + len(node.Value)/trace.BytesPerValue}
	for _, child := range node.Content {
		part, err := c.measure(child)
		if err != nil {
			return size{}, err
		}
		total = size{values: total.values + part.values, depth: max(total.depth, part.depth+1)}
	}
	if err := CheckNesting(total.depth, c.text.position(node.Line)); err != nil {
		return size{}, err
	}
	c.anchors, c.merges = c.anchors || node.Anchor != "", c.merges || node.Value == "<<"
	if node.Anchor != "" {
		if c.sizes == nil {
			c.sizes = map[*yaml.Node]size{}
		}
		c.sizes[node] = total
	}
	return total, nil
}

// CheckNesting refuses values that are nested past the limit.
func CheckNesting(depth int, at manifest.Position) error {
	if depth > maxNesting {
		return &Error{At: at, Cause: fmt.Sprintf("values are nested more than %d deep", maxNesting), Fix: "flatten them"}
	}
	return nil
}

func (c *aliasCounter) measureAlias(alias *yaml.Node) (size, error) {
	named, complete := c.sizes[alias.Alias]
	if !complete {
		return size{}, &Error{At: c.text.position(alias.Line), Cause: "this alias is inside the value that it names", Fix: "move it out, or write the value in full"}
	}
	return named, c.parser.copy(named.values, &c.spare, c.text.position(alias.Line))
}

// Spare is how much may still be copied within one object or document before it counts against the build's limit.
// It grows with what is written, so that many objects with a few copies each are no trouble.
type Spare int

// Copy counts a copy of a value before it is made. The value that it replaces is free.
func (p *Parser) Copy(value *yaml.Node, spare *Spare, at manifest.Position) error {
	return p.copy(valuesIn(value)-1, spare, at)
}

// CopyByPatch is [Parser.Copy] for a JSON patch.
func (p *Parser) CopyByPatch(value *trace.Node, spare *Spare, at manifest.Position) error {
	// The patch prints and parses all that it copies.
	const weight = 8
	values := -1
	value.Walk(func(node *trace.Node, _ trace.Trail) bool {
		values += node.Size()
		return true
	})
	return p.copy(weight*values, spare, at)
}

func valuesIn(node *yaml.Node) int {
	values := 1 + len(node.Value)/trace.BytesPerValue
	for _, child := range node.Content {
		values += valuesIn(child)
	}
	return values
}

func (p *Parser) copy(values int, spare *Spare, at manifest.Position) error {
	free := min(max(values, 0), int(*spare))
	*spare, values = *spare-Spare(free), values-free
	if values <= 0 || p.copied.Add(int64(values)) <= MaxCopied {
		return nil
	}
	return &Error{
		At:    at,
		Cause: fmt.Sprintf("with this one, the build's aliases and other copies stand for more than %d values", MaxCopied),
		Fix:   "make fewer copies, and none of other copies",
	}
}
