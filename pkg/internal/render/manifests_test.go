package render_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render"
)

func TestManifestsAreReadAsKubectlReadsThem(t *testing.T) {
	const (
		a, b     = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {hostPID: yes, priority: 010}\n", "apiVersion: v1\nkind: Pod\nmetadata: {name: b}\n"
		jsonA    = "{\n\t\"apiVersion\": \"v1\", \"kind\": \"Pod\", \"metadata\": {\"name\": \"a\"}, \"spec\": {\"hostPID\": true, \"priority\": 8}\n}\n"
		jsonB    = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "b"}}`
		contents = `{"hostPID":true,"priority":8} null `
	)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(a + "---\n" + b)
	for name, test := range map[string]struct{ text, want string }{
		"YAML 1.1":               {a + "---\n" + b, contents + "1 6 "},
		"empty documents":        {"---\n# none\n---\n---\n" + a + "---\nnull\n---\n" + b + "---", contents + "5 12 "},
		"BOM and CRLF":           {"\ufeff" + strings.ReplaceAll(a+"---\n"+b, "\n", "\r\n"), contents + "1 6 "},
		"UTF-16":                 {utf16, contents + "1 6 "},
		"a stream of JSON":       {jsonA + jsonB, contents + "1 4 "},
		"JSON in documents":      {strings.ReplaceAll(jsonA, "\t", " ") + "---\n" + jsonB, contents + "1 5 "},
		"a List":                 {`{"apiVersion": "v1", "kind": "List", "items": [` + jsonA + "," + jsonB + "]}", contents + "1 4 "},
		"an escape of JSON":      {strings.Replace(jsonB, "}}", `}, "spec": "\ud83d\ude00\/"}`, 1), `"😀/" 1 `},
		"for kustomize's eyes":   {strings.Replace(b, "b}", `b, annotations: {config.kubernetes.io/local-config: "true"}}`, 1), "null 1 "},
		"no object":              {a + "---\n- b\n", "a.yaml:6: this document is not an object"},
		"no YAML":                {a + "---\nkind: [\n", "a.yaml:7: this is not valid YAML"},
		"one object given twice": {b + "---\n" + b, "a.yaml: Pod/b is declared twice, at a.yaml:1 and at a.yaml:5"},
	} {
		t.Run(name, func(t *testing.T) {
			var got, lines string
			result, err := render.Manifests([]render.File{{Name: "a.yaml", Data: []byte(test.text)}}, render.Options{})
			if err != nil {
				got = err.Error()
			}
			objects, _ := result.Objects()
			for _, object := range objects {
				spec, _ := json.Marshal(object.Object["spec"])
				got, lines = got+string(spec)+" ", lines+fmt.Sprint(object.Source.Line, " ")
			}
			if !strings.HasPrefix(got+lines, test.want) {
				t.Errorf("got %q, want %q", got+lines, test.want)
			}
		})
	}
}
