package settings

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"
)

func compileSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile("../../../docs/kz.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func TestSchemaHasTheKeysOfTheTypes(t *testing.T) {
	compareKeys(t, FileName, compileSchema(t), reflect.TypeFor[Settings]())
}

func compareKeys(t *testing.T, path string, schema *jsonschema.Schema, goType reflect.Type) {
	t.Helper()
	if schema.Ref != nil {
		schema = schema.Ref
	}
	if goType.Kind() == reflect.Slice {
		compareKeys(t, path+"[]", schema.Items2020, goType.Elem())
	}
	if goType.Kind() != reflect.Struct {
		return
	}
	keys := keysOf(goType)
	if got := slices.Sorted(maps.Keys(schema.Properties)); !slices.Equal(got, slices.Sorted(slices.Values(keys.names))) {
		t.Fatalf("%s: the schema has %v, and the type %v", path, got, keys.names)
	}
	if !slices.Equal(schema.Required, keys.required) {
		t.Errorf("%s: the schema requires %v, and the type %v", path, schema.Required, keys.required)
	}
	for i, name := range keys.names {
		compareKeys(t, path+"."+name, schema.Properties[name], goType.Field(keys.fields[i]).Type)
	}
}

func TestSchemaOffersTheSameChoices(t *testing.T) {
	top := compileSchema(t).Properties
	probe := top["probes"].Items2020.Properties
	for schema, want := range map[*jsonschema.Schema][]string{
		top["policies"].Items2020: PolicyNames, probe["method"]: methods, probe["scheme"]: schemes,
	} {
		if got := fmt.Sprint(schema.Enum.Values); got != fmt.Sprint(want) {
			t.Errorf("the schema offers %s, and the code %v", got, want)
		}
	}
}

func TestSchemaAndParseAgree(t *testing.T) {
	schema := compileSchema(t)
	for text, valid := range map[string]bool{
		string(sample(t).Raw):   true,
		"colour: red":           false,
		"contexts: [a, [b, c]]": true,
		"contexts: [a, []]":     false,
		"contexts: []":          false,
		"prune: 1":              false,
		"observe: soon":         false,
		"historyLimit: 0":       false,
		"probes: [{name: a}]":   false,
		"health: [{target: {kind: A}, skip: true}]":                                                        true,
		"health: [{target: {kind: A}, failed: 'true'}]":                                                    false,
		"health: [{target: {kind: A}, ready: 'true', skip: true}]":                                         false,
		"probes: [{name: a, service: b, port: 0}]":                                                         false,
		"probes: [{name: a, command: [x], port: 80}]":                                                      false,
		"endpoints: [{target: {kind: A}, port: 1, expect: [{field: a, key: b, secret: c}]}]":               true,
		"endpoints: [{target: {kind: A}, port: 1, expect: [{field: a, key: b, secret: c, configMap: d}]}]": false,
	} {
		var document any
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			t.Fatal(err)
		}
		_, parseErr := Parse(FileName, []byte(text))
		if schemaErr := schema.Validate(document); (schemaErr == nil) != valid || (parseErr == nil) != valid {
			t.Errorf("%q: want valid=%t; the schema says %v, and Parse %v", text, valid, schemaErr, parseErr)
		}
	}
}
