package yamldoc

import (
	"sync"
	"sync/atomic"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// Keys lets the objects of a build share one node for each common key. Keys are nearly half of all nodes, and the
// library never changes one. It is safe for concurrent use.
type Keys struct {
	nodes sync.Map
	count atomic.Int64
}

const (
	// The keys of data can be countless, and the common ones come early.
	mostSharedKeys = 4096
	// sharedLine is the line of a shared key, and of no other node.
	sharedLine = -1
)

// Share replaces the plain keys in a value with shared ones, which have no line or column.
func (k *Keys) Share(node *yaml.Node) {
	for i, child := range node.Content {
		if node.Kind != yaml.MappingNode || i%2 == 1 {
			k.Share(child)
		} else if child.Line != sharedLine && isBare(child) {
			node.Content[i] = k.shared(child)
		}
	}
}

func isBare(key *yaml.Node) bool {
	return key.Kind == yaml.ScalarNode && key.Style == 0 && key.HeadComment == "" && key.LineComment == "" && key.FootComment == ""
}

func (k *Keys) shared(key *yaml.Node) *yaml.Node {
	id := [2]string{key.Tag, key.Value}
	known, found := k.nodes.Load(id)
	if !found && k.count.Add(1) > mostSharedKeys {
		return key
	} else if !found {
		known, _ = k.nodes.LoadOrStore(id, &yaml.Node{Kind: yaml.ScalarNode, Tag: key.Tag, Value: key.Value, Line: sharedLine})
	}
	return known.(*yaml.Node)
}
