// Package fieldspecs knows which fields kustomize's transformers reach, and merges a tree's additions as it does.
package fieldspecs

import (
	"fmt"
	"slices"
	"sort"
	"sync"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/yaml"
)

// Config is what a file under 'configurations' holds. It never changes once made.
type Config struct {
	NamePrefix        types.FsSlice `json:"namePrefix,omitempty"`
	NameSuffix        types.FsSlice `json:"nameSuffix,omitempty"`
	Namespace         types.FsSlice `json:"namespace,omitempty"`
	CommonLabels      types.FsSlice `json:"commonLabels,omitempty"`
	Labels            types.FsSlice `json:"labels,omitempty"`
	TemplateLabels    types.FsSlice `json:"templateLabels,omitempty"`
	CommonAnnotations types.FsSlice `json:"commonAnnotations,omitempty"`
	VarReference      types.FsSlice `json:"varReference,omitempty"`
	Images            types.FsSlice `json:"images,omitempty"`
	Replicas          types.FsSlice `json:"replicas,omitempty"`
	NameReference     []Referred    `json:"nameReference,omitempty"`
}

// Referred is a kind, and the fields that hold the name of an object of it.
type Referred struct {
	resid.Gvk `json:",inline"`

	Referrers types.FsSlice `json:"fieldSpecs,omitempty"`
}

func (c *Config) lists() []*types.FsSlice {
	return []*types.FsSlice{
		&c.NamePrefix, &c.NameSuffix, &c.Namespace, &c.CommonLabels, &c.Labels, &c.TemplateLabels,
		&c.CommonAnnotations, &c.VarReference, &c.Images, &c.Replicas,
	}
}

// Parse reads a file under 'configurations'.
func Parse(data []byte) (*Config, error) {
	config := &Config{}
	if err := yaml.UnmarshalStrict(data, config); err != nil {
		return nil, err
	}
	return config.sorted(), nil
}

// sorted uses the unstable sort that kustomize does, so that specs of one kind end in its order.
func (c *Config) sorted() *Config {
	for _, list := range c.lists() {
		sort.Sort(*list)
	}
	sort.Slice(c.NameReference, func(i, j int) bool { return c.NameReference[i].IsLessThan(c.NameReference[j].Gvk) })
	return c
}

// Merger merges the configs of one tree. Nearly all layers merge the same few, so it remembers each result.
// It is safe for concurrent use.
type Merger struct {
	Empty, Default *Config

	mu     sync.Mutex
	merged map[[2]*Config]*Config
}

// NewMerger returns a merger with kustomize's default config.
func NewMerger() *Merger {
	return &Merger{Empty: &Config{}, Default: defaults().sorted(), merged: map[[2]*Config]*Config{}}
}

// Merge returns a config with the specs of both.
func (m *Merger) Merge(base, added *Config) (*Config, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if known := m.merged[[2]*Config{base, added}]; known != nil {
		return known, nil
	}
	merged, err := merge(base, added)
	if err != nil {
		return nil, err
	}
	if merged.equal(base) {
		merged = base
	} else if merged.equal(added) {
		merged = added
	}
	m.merged[[2]*Config{base, added}] = merged
	return merged, nil
}

func merge(base, added *Config) (*Config, error) {
	merged := &Config{NameReference: slices.Clone(base.NameReference)}
	var err error
	for i, list := range merged.lists() {
		if *list, err = MergeSpecs(*base.lists()[i], *added.lists()[i]); err != nil {
			return nil, err
		}
	}
	for _, referred := range added.NameReference {
		i := slices.IndexFunc(merged.NameReference, func(known Referred) bool { return known.Equals(referred.Gvk) })
		if i < 0 {
			merged.NameReference = append(merged.NameReference, referred)
		} else if merged.NameReference[i].Referrers, err = MergeSpecs(merged.NameReference[i].Referrers, referred.Referrers); err != nil {
			return nil, err
		}
	}
	return merged.sorted(), nil
}

// MergeSpecs returns a new list with the specs of both.
func MergeSpecs(base, added types.FsSlice) (types.FsSlice, error) {
	merged := slices.Clone(base)
	for _, spec := range added {
		var err error
		if merged, err = merged.MergeOne(spec); err != nil {
			return nil, fmt.Errorf("two field specs for %s disagree about 'create'", spec.Path)
		}
	}
	return merged, nil
}

func (c *Config) equal(other *Config) bool {
	return slices.EqualFunc(c.lists(), other.lists(), func(a, b *types.FsSlice) bool { return slices.Equal(*a, *b) }) &&
		slices.EqualFunc(c.NameReference, other.NameReference, func(a, b Referred) bool {
			return a.Gvk == b.Gvk && slices.Equal(a.Referrers, b.Referrers)
		})
}
