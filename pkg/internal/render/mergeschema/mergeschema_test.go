package mergeschema

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

var update = flag.Bool("update", false, "write facts.txt from the library's schema")

// digest writes the facts of the library's schema.
type digest struct {
	types spec.Definitions
	// names has the short name of each type that was seen, or "-" if no merged list is in or below it.
	names map[string]string
	text  strings.Builder
}

func (d *digest) typeOf(schema *spec.Schema) string {
	if schema.Ref.String() == "" {
		return "-"
	}
	return d.visit(strings.TrimPrefix(schema.Ref.String(), "#/definitions/"))
}

func (d *digest) visit(name string) string {
	if short, seen := d.names[name]; seen {
		return short
	}
	d.names[name] = "-"
	schema := d.types[name]
	var fields []string
	for _, key := range slices.Sorted(maps.Keys(schema.Properties)) {
		field := schema.Properties[key]
		strategy, keys := (&openapi.ResourceSchema{Schema: &field}).PatchStrategyAndKeyList()
		if field.Items != nil && slices.Contains(strings.Split(strategy, ","), "merge") {
			fields = append(fields, strings.Join(append([]string{"  " + key, d.typeOf(field.Items.Schema), strategy}, keys...), " ")+"\n")
		} else if short := d.typeOf(&field); short != "-" {
			fields = append(fields, "  "+key+" "+short+"\n")
		}
	}
	// Without a type of its own, a field that holds a whole object would be merged as that object is.
	if len(fields) == 0 && !strings.HasSuffix(name, "RawExtension") {
		return "-"
	}
	parts := strings.Split(name, ".")
	d.names[name] = strings.Join(parts[len(parts)-3:], ".")
	d.text.WriteString(strings.Join(append([]string{d.names[name]}, kindsOf(schema)...), " ") + "\n" + strings.Join(fields, ""))
	return d.names[name]
}

func kindsOf(schema spec.Schema) []string {
	gvks, _ := schema.Extensions[kindsExtension].([]any)
	kinds := make([]string, len(gvks))
	for i, gvk := range gvks {
		parts, _ := gvk.(map[string]any)
		kinds[i] = fmt.Sprintf("%s/%s/%s", parts["group"], parts["version"], parts["kind"])
	}
	return kinds
}

func TestFactsAreTheLibrarys(t *testing.T) {
	d := &digest{names: map[string]string{}}
	_ = WithFull(func() error {
		d.types = openapi.Schema().Definitions
		for _, name := range slices.Sorted(maps.Keys(d.types)) {
			if strings.HasPrefix(name, "io.k8s.") && len(kindsOf(d.types[name])) > 0 {
				d.visit(name)
			}
		}
		return nil
	})
	if *update {
		if err := os.WriteFile("facts.txt", []byte(d.text.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if d.text.String() != facts {
		t.Error("facts.txt is not what the library's schema says; run this test with -update")
	}
}

func TestBothSchemasMergeAlike(t *testing.T) {
	describe := func(with func(func() error) error) (answers []string) {
		_ = with(func() error {
			pod := openapi.SchemaForResourceType(yaml.TypeMeta{APIVersion: "batch/v1", Kind: "CronJob"}).Lookup("spec", "jobTemplate", "spec", "template")
			for _, path := range []string{"metadata finalizers", "spec volumes", "spec containers [] ports", "spec initContainers [] env"} {
				answers = append(answers, fmt.Sprint(pod.Lookup(strings.Fields(path)...).PatchStrategyAndKeyList()))
			}
			return nil
		})
		return answers
	}
	if got, want := describe(WithSmall), describe(WithFull); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
