package render

import (
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/yamldoc"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// The library searches the data of a ConfigMap or Secret for each key that it writes or reads. So it gets a few at a time.
const keysAtOnce = 64

var dataFields = []string{yaml.DataField, yaml.BinaryDataField}

// generateInParts makes an object of the first pairs, and adds to it the data that the others make.
func generateInParts(pairs []trace.Pair, generate func([]trace.Pair) (*resource.Resource, error)) (*resource.Resource, error) {
	pairs = slices.SortedFunc(slices.Values(pairs), func(a, b trace.Pair) int { return strings.Compare(a.Key, b.Key) })
	first := min(len(pairs), keysAtOnce)
	whole, err := generate(pairs[:first])
	if err != nil {
		return nil, err
	}
	for some := range slices.Chunk(pairs[first:], keysAtOnce) {
		part, err := generate(some)
		if err != nil {
			return nil, err
		}
		appendData(whole, part)
	}
	return whole, nil
}

// override lets a generated object merge with or replace an older one.
func (l *layer) override(old, res *resource.Resource) error {
	var oldData, newData map[string]*resource.Resource
	if res.Behavior() == types.BehaviorMerge && countKeys(old)+countKeys(res) > keysAtOnce {
		oldData, newData = takeData(old), takeData(res)
	}
	if err := l.factory.FromResource(old).AbsorbAll(l.factory.FromResource(res)); err != nil {
		return err
	}
	for key := range oldData {
		newData[key] = holderOf(newData, key)
	}
	for _, key := range slices.Sorted(maps.Keys(newData)) {
		newData[key].MergeDataMapFrom(holderOf(oldData, key))
		newData[key].MergeBinaryDataMapFrom(holderOf(oldData, key))
		appendData(res, newData[key])
	}
	return nil
}

func entriesOf(res *resource.Resource, field string) []*yaml.Node {
	if found := res.Field(field); found != nil && found.Value.YNode().Kind == yaml.MappingNode {
		return found.Value.Content()
	}
	return nil
}

func countKeys(res *resource.Resource) int {
	return (len(entriesOf(res, yaml.DataField)) + len(entriesOf(res, yaml.BinaryDataField))) / 2
}

// takeData moves each key of an object's data to an object of its own.
func takeData(res *resource.Resource) map[string]*resource.Resource {
	holders := map[string]*resource.Resource{}
	for _, field := range dataFields {
		for entry := range slices.Chunk(entriesOf(res, field), 2) {
			holders[entry[0].Value] = holderOf(holders, entry[0].Value)
			appendEntries(holders[entry[0].Value], field, entry)
		}
		_ = res.PipeE(yaml.Clear(field)) // It fails only for what is no map.
	}
	return holders
}

func holderOf(holders map[string]*resource.Resource, key string) *resource.Resource {
	if holder := holders[key]; holder != nil {
		return holder
	}
	return &resource.Resource{RNode: *yaml.NewMapRNode(nil)}
}

func appendData(to, from *resource.Resource) {
	for _, field := range dataFields {
		appendEntries(to, field, entriesOf(from, field))
	}
}

func appendEntries(to *resource.Resource, field string, entries []*yaml.Node) {
	if len(entries) > 0 {
		data, _ := to.Pipe(yaml.LookupCreate(yaml.MappingNode, field)) // It fails only for what is no map.
		data.YNode().Content = append(data.YNode().Content, entries...)
	}
}

// hashOf returns the suffix of a generated object's name.
func (l *layer) hashOf(o *object) (string, error) {
	library := l.factory.RF().Hasher()
	if !o.isConfig() {
		// The hash of any other kind covers the lines and columns of its nodes.
		return library.Hash(yamldoc.Unmarked(&o.res.RNode))
	}
	output, err := yamldoc.NewOutput(&o.res.RNode)
	// The library looks for the name in the wrong place.
	hashed, fields := map[string]any{"kind": o.id.Kind, "name": "", "data": ""}, dataFields
	if o.id.Kind == manifest.Secret.Kind {
		hashed["type"], fields = "", []string{yaml.DataField, "stringData", "type"}
	}
	for _, field := range fields {
		value, given := output.Content[field]
		if err != nil || given && !isPlainData(field, value) {
			return library.Hash(&o.res.RNode)
		} else if given {
			hashed[field] = value
		}
	}
	return manifest.HashSuffix(hashed), nil
}

func (o *object) isConfig() bool {
	return o.id.Kind == manifest.ConfigMap.Kind || o.id.Kind == manifest.Secret.Kind
}

// isPlainData reports whether a field has the shape that the API server asks for.
func isPlainData(field string, value any) bool {
	if _, isText := value.(string); field == "type" {
		return isText
	}
	data, isMap := value.(map[string]any)
	for _, value := range data {
		if _, isText := value.(string); !isText {
			return false
		}
	}
	return isMap
}
