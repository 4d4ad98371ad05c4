package fieldspecs

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/yaml"
)

// maxProperties ends the walk through definitions that use each other over and over.
const maxProperties = 1_000_000

// definitions is a file under 'crds': OpenAPI types by their names, with extensions that say what their fields are for.
type definitions struct {
	types  map[string]struct{ Schema spec.Schema }
	config *Config
	seen   int
}

// ParseDefinitions reads a file under 'crds'.
func ParseDefinitions(data []byte) (*Config, error) {
	d := &definitions{config: &Config{}}
	if len(data) == 0 || yaml.Unmarshal(data, &d.types) != nil {
		return nil, errors.New("this is not a map of OpenAPI definitions")
	}
	for _, name := range slices.Sorted(maps.Keys(d.types)) {
		properties := d.types[name].Schema.Properties
		isMissing := func(key string) bool { _, has := properties[key]; return !has }
		if slices.ContainsFunc([]string{"apiVersion", "kind", "metadata"}, isMissing) {
			continue
		}
		kind := resid.Gvk{Kind: name[strings.LastIndex(name, ".")+1:]}
		if err := d.walk(kind, "", []string{name}); err != nil {
			return nil, err
		}
	}
	// The merge drops repeats, and sorts.
	return merge(&Config{}, d.config)
}

// walk adds the fields of the last of some types, each of which is inside the one before.
func (d *definitions) walk(kind resid.Gvk, prefix string, within []string) error {
	properties := d.types[within[len(within)-1]].Schema.Properties
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		property := properties[key]
		d.add(types.FieldSpec{Gvk: kind, Path: prefix + key}, property.Extensions)
		inner := property.Ref.String()
		switch d.seen++; {
		case d.seen > maxProperties:
			return fmt.Errorf("the definitions have more than %d fields", maxProperties)
		case property.Ref.GetURL() == nil:
		case slices.Contains(within, inner):
			return fmt.Errorf("the definition %s holds itself", inner)
		default:
			if err := d.walk(kind, prefix+key+"/", append(within, inner)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *definitions) add(field types.FieldSpec, extensions spec.Extensions) {
	for extension, list := range map[string]*types.FsSlice{
		"x-kubernetes-annotation": &d.config.CommonAnnotations, "x-kubernetes-label-selector": &d.config.CommonLabels, "x-kubernetes-identity": &d.config.NamePrefix,
	} {
		if _, set := extensions.GetString(extension); set {
			*list = append(*list, field)
		}
	}
	version, hasVersion := extensions.GetString("x-kubernetes-object-ref-api-version")
	kind, hasKind := extensions.GetString("x-kubernetes-object-ref-kind")
	if !hasVersion || !hasKind {
		return
	}
	nameKey, given := extensions.GetString("x-kubernetes-object-ref-name-key")
	if !given {
		nameKey = "name"
	}
	field.Path += "/" + nameKey
	d.config.NameReference = append(d.config.NameReference, Referred{Gvk: resid.Gvk{Version: version, Kind: kind}, Referrers: types.FsSlice{field}})
}
