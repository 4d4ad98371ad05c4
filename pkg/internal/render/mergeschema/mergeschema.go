// Package mergeschema guards the OpenAPI schema, of which the kustomize library keeps one for the whole process.
//
// A merge patch asks the schema only which lists are merged, and by what keys. The library takes longer to parse its
// schema than most trees take to build, so builds get a small one that holds just those facts.
package mergeschema

import (
	_ "embed"
	"strings"
	"sync"

	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/kustomize/kyaml/openapi"
)

// facts is made from the library's schema by this package's test. A type's fields follow it, indented:
//
//	TYPE [GROUP/VERSION/KIND...]
//	  FIELD TYPE                  a map of that type
//	  FIELD TYPE STRATEGY [KEY...] a merged list, whose items have that type or, with "-", none that matters
//
//go:embed facts.txt
var facts string

// global mirrors the state that the library keeps for the process.
var global struct {
	sync.RWMutex

	small bool
}

// WithSmall runs work with the small schema in place. Many may run at once.
func WithSmall(work func() error) error {
	global.RLock()
	for !global.small {
		global.RUnlock()
		prepare()
		global.RLock()
	}
	defer global.RUnlock()
	return work()
}

func prepare() {
	global.Lock()
	defer global.Unlock()
	if !global.small {
		openapi.ResetOpenAPI()
		openapi.SuppressBuiltInSchemaUse()
		openapi.AddDefinitions(definitions())
		// The library finishes its schema at first use, and would then write to maps that others read.
		openapi.Schema()
		global.small = true
	}
}

// WithFull runs work alone, with the schema as a new process has it. The work may change it.
func WithFull(work func() error) error {
	global.Lock()
	defer global.Unlock()
	global.small = false
	openapi.ResetOpenAPI()
	return work()
}

// definitions builds the schema. Each type comes after those that it uses, so none needs a reference, which is slow to follow.
func definitions() spec.Definitions {
	types := spec.Definitions{}
	var current spec.Schema
	for line := range strings.Lines(facts) {
		switch words := strings.Fields(line); {
		case line[0] != ' ':
			current = newType(words[1:])
			types[words[0]] = current
		case len(words) == 2:
			current.Properties[words[0]] = types[words[1]]
		default:
			current.Properties[words[0]] = mergedList(types[words[1]], words[2], words[3:])
		}
	}
	return types
}

const (
	kindsExtension    = "x-kubernetes-group-version-kind"
	strategyExtension = "x-kubernetes-patch-strategy"
	keysExtension     = "x-kubernetes-list-map-keys"
)

func newType(kinds []string) spec.Schema {
	schema := spec.Schema{SchemaProps: spec.SchemaProps{Properties: map[string]spec.Schema{}}}
	var gvks []any
	for _, kind := range kinds {
		parts := strings.Split(kind, "/")
		gvks = append(gvks, map[string]any{"group": parts[0], "version": parts[1], "kind": parts[2]})
	}
	schema.AddExtension(kindsExtension, gvks)
	return schema
}

func mergedList(item spec.Schema, strategy string, keys []string) spec.Schema {
	list := *spec.ArrayProperty(&item)
	list.AddExtension(strategyExtension, strategy)
	values := make([]any, len(keys))
	for i, key := range keys {
		values[i] = key
	}
	list.AddExtension(keysExtension, values)
	return list
}
