package render

import (
	"slices"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// census refuses a tree that is too large before most of it is rendered. Only a tree that uses some directory many times
// can be much larger than its files, so no other pays for the count.
type census struct {
	root *loader

	mu   sync.Mutex
	uses map[string]int
	// sizes has each directory that was counted. It is nil until the count.
	sizes   map[string]treeSize
	refusal error
}

// treeSize is what a layer and those below it come to, with each use of a directory counted.
type treeSize struct{ layers, bytes int }

// admit notes one more use of a directory, and returns an error if the tree is past a limit.
func (c *census) admit(dir string, at manifest.Position) error {
	const manyUses = 8
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.uses[dir]++; c.uses[dir] < manyUses || c.sizes != nil {
		return c.refusal
	}
	c.sizes = map[string]treeSize{}
	const fix = "list each base fewer times, or split the overlay"
	switch size := c.measure(c.root); {
	case size.layers > maxLayers:
		c.refusal = failure(at, fix, "the build has more than %d layers, when each use of a base counts", maxLayers)
	case size.bytes > maxTreeSize:
		c.refusal = failure(at, fix, "the build has more than %d MiB of resources, when each use of a base counts", maxTreeSize>>20)
	}
	return c.refusal
}

// measure leaves out what is remote, and what cannot be read: the render reports that in its turn.
func (c *census) measure(files *loader) treeSize {
	size, counted := c.sizes[files.Root()]
	if counted {
		return size
	}
	size.layers = 1
	for _, path := range slices.DeleteFunc(listedPaths(files), mayBeRemote) {
		var part treeSize
		if data, err := files.Load(path); err == nil {
			part.bytes = len(data)
		} else if inner, err := files.New(path); err == nil {
			below := *files
			below.Loader = inner
			part = c.measure(&below)
		}
		size = treeSize{min(size.layers+part.layers, maxLayers+1), min(size.bytes+part.bytes, maxTreeSize+1)}
	}
	c.sizes[files.Root()] = size
	return size
}

// listedPaths returns the entries of a kustomization that may be other layers.
func listedPaths(files *loader) []string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		var k types.Kustomization
		if data, err := files.Load(name); err == nil && k.Unmarshal(data) == nil {
			return slices.Concat(k.Resources, k.Bases, k.Components, k.Generators, k.Transformers, k.Validators)
		}
	}
	return nil
}
