package plan

import (
	"encoding/base64"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// fluxVariable matches ${VAR}, also with a default or a function, as in ${VAR:=small} and ${#VAR}.
var fluxVariable = regexp.MustCompile(`\$\{#?[A-Za-z_][^}]*\}`)

func hasVariable(text string) bool { return fluxVariable.MatchString(text) }

// fillVariables gives each declared field that has a variable its live value, and returns the paths of those fields.
// Flux replaces variables as text, so the live value may have another type. A field that is live as it is declared,
// such as a shell script, has no variable of Flux's.
func fillVariables(desired, live *unstructured.Unstructured) []string {
	f := &filler{isSecret: manifest.RefOf(desired).GroupKind() == manifest.Secret}
	f.fillMap("", desired.Object, live.Object)
	return f.filled
}

type filler struct {
	isSecret bool
	filled   []string
}

// fill returns the value to declare. It changes maps and lists in place.
func (f *filler) fill(path string, declared, live any) any {
	switch declared := declared.(type) {
	case map[string]any:
		if fields, ok := live.(map[string]any); ok {
			f.fillMap(path, declared, fields)
		}
	case []any:
		items, _ := live.([]any)
		for i, item := range declared {
			if counterpart := liveItem(item, i, items); counterpart != nil {
				declared[i] = f.fill(fmt.Sprintf("%s[%d]", path, i), item, counterpart)
			}
		}
	case string:
		if hasVariable(f.plainText(path, declared)) && !reflect.DeepEqual(declared, live) {
			f.filled = append(f.filled, path)
			return runtime.DeepCopyJSONValue(live)
		}
	}
	return declared
}

func (f *filler) fillMap(path string, declared, live map[string]any) {
	hasUnknownKeys := false
	for _, key := range slices.Sorted(maps.Keys(declared)) {
		field := strings.TrimPrefix(path+"."+key, ".")
		if _, isLive := live[key]; hasVariable(key) && !isLive {
			f.filled, hasUnknownKeys = append(f.filled, field), true
			delete(declared, key)
		} else if value := f.fill(field, declared[key], live[key]); value != nil {
			declared[key] = value
		} else if declared[key] != nil {
			delete(declared, key) // The variable was empty.
		}
	}
	for key, value := range live {
		if _, isDeclared := declared[key]; hasUnknownKeys && !isDeclared {
			declared[key] = runtime.DeepCopyJSONValue(value)
		}
	}
}

// plainText undoes the encoding that a Secret's stringData has been given.
func (f *filler) plainText(path, value string) string {
	if f.isSecret && strings.HasPrefix(path, "data.") {
		decoded, _ := base64.StdEncoding.DecodeString(value) // normalize has made sure of that.
		return string(decoded)
	}
	return value
}

// liveItem finds a declared list item among the live ones: by its name if it has one, and otherwise by its place.
func liveItem(item any, place int, live []any) any {
	nameOf := func(item any) string {
		fields, _ := item.(map[string]any)
		return manifest.StringAt(fields, "name")
	}
	name := nameOf(item)
	isNamed := name != "" && !hasVariable(name)
	if place < len(live) && (!isNamed || nameOf(live[place]) == name) {
		return live[place]
	}
	if i := slices.IndexFunc(live, func(other any) bool { return nameOf(other) == name }); isNamed && i >= 0 {
		return live[i]
	}
	return nil
}
