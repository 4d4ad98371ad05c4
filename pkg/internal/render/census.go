package render

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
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
type treeSize struct{ layers, values int }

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
	case size.values > maxValues:
		c.refusal = failure(at, fix, "the build's files have more than %d values, when each use of a base counts", maxValues)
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
			part.values = bytes.Count(data, []byte("\n")) + len(data)/trace.BytesPerValue // Most values have a line each.
		} else if inner, err := files.New(path); err == nil {
			below := *files
			below.Loader = inner
			part = c.measure(&below)
		}
		size = treeSize{min(size.layers+part.layers, maxLayers+1), min(size.values+part.values, maxValues+1)}
	}
	c.sizes[files.Root()] = size
	return size
}

// listedPaths returns the files and the other layers that a kustomization names.
func listedPaths(files *loader) []string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		var k types.Kustomization
		if data, err := files.Load(name); err == nil && k.Unmarshal(data) == nil {
			return slices.Concat(k.Resources, k.Bases, k.Components, k.Generators, k.Transformers, k.Validators, dataPaths(k))
		}
	}
	return nil
}

func dataPaths(k types.Kustomization) (paths []string) {
	var sources []types.KvPairSources
	for _, generator := range k.ConfigMapGenerator {
		sources = append(sources, generator.KvPairSources)
	}
	for _, generator := range k.SecretGenerator {
		sources = append(sources, generator.KvPairSources)
	}
	for _, source := range sources {
		for _, file := range slices.Concat(source.EnvSources, source.FileSources) {
			paths = append(paths, file[strings.LastIndex(file, "=")+1:])
		}
	}
	return paths
}
