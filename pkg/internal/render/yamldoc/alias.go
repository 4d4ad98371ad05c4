package yamldoc

import (
	"fmt"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

const (
	// MaxAliased is how many values the aliases of one build may stand for.
	MaxAliased = 500_000
	// A long string counts as many values.
	bytesPerValue = 100
)

// checkAliases refuses aliases that hold themselves or expand past the limit, before anything follows them.
// It reports whether the document has anchors, aliases or merge keys.
func (p *Parser) checkAliases(text Text, document *yaml.Node) (anchored bool, err error) {
	counter := aliasCounter{parser: p, text: text}
	_, err = counter.weigh(document)
	return counter.anchored, err
}

// CheckAliases holds YAML that only the kustomize library will parse to the limit on aliases.
func (p *Parser) CheckAliases(text Text) error {
	parts, _ := split(text) // What cannot be parsed has no aliases to follow.
	for _, part := range parts {
		if document, _, _ := decode(part); document != nil {
			if _, err := p.checkAliases(part, document); err != nil {
				return err
			}
		}
	}
	return nil
}

type aliasCounter struct {
	parser   *Parser
	text     Text
	anchored bool
	// weights has the expanded size of each anchored value that is complete.
	weights map[*yaml.Node]int
}

func (c *aliasCounter) weigh(node *yaml.Node) (int, error) {
	if node.Kind == yaml.AliasNode {
		return c.weighAlias(node)
	}
	weight := 1 + len(node.Value)/bytesPerValue
	for _, child := range node.Content {
		more, err := c.weigh(child)
		if err != nil {
			return 0, err
		}
		weight += more
	}
	c.anchored = c.anchored || node.Anchor != "" || node.Value == "<<"
	if node.Anchor != "" {
		if c.weights == nil {
			c.weights = map[*yaml.Node]int{}
		}
		c.weights[node] = weight
	}
	return weight, nil
}

func (c *aliasCounter) weighAlias(alias *yaml.Node) (int, error) {
	weight, complete := c.weights[alias.Alias]
	if !complete {
		return 0, &Error{At: c.text.position(alias.Line), Cause: "this alias is inside the value that it names", Fix: "move it out, or write the value in full"}
	}
	if c.parser.aliased.Add(int64(weight)) > MaxAliased {
		return 0, &Error{
			At:    c.text.position(alias.Line),
			Cause: fmt.Sprintf("the aliases up to this one stand for more than %d values", MaxAliased),
			Fix:   "nest fewer aliases",
		}
	}
	return weight, nil
}
