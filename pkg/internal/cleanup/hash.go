package cleanup

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// kustomize's generators cut base64 into lines of this length, and hash it that way. The server returns it whole.
const base64Line = 70

// hashed is the document that kustomize hashes. Its fields are in alphabetical order, as a map's would be.
type hashed struct {
	BinaryData map[string]string `json:"binaryData,omitempty"`
	// Data is a map, or "" where the manifest had no such field.
	Data any    `json:"data"`
	Kind string `json:"kind"`
	// Name is always empty: kustomize looks it up and never finds it.
	Name string `json:"name"`
	Type string `json:"type,omitempty"`
}

// hasOwnHash reports whether a live ConfigMap's or Secret's name ends in kustomize's hash of its content.
func hasOwnHash(object *unstructured.Unstructured) bool {
	_, suffix, ok := manifest.SplitHash(object.GetName())
	return ok && slices.ContainsFunc(spellings(object), func(document hashed) bool { return manifest.HashSuffix(document) == suffix })
}

// spellings returns the ways of writing a manifest that the server would all store as this object.
func spellings(object *unstructured.Unstructured) []hashed {
	data, _, _ := unstructured.NestedStringMap(object.Object, "data")
	binaryData, _, _ := unstructured.NestedStringMap(object.Object, "binaryData")
	whole := hashed{Kind: object.GetKind(), Type: manifest.StringAt(object.Object, "type"), Data: data, BinaryData: binaryData}
	cut := whole
	cut.BinaryData = inLines(binaryData)
	if object.GetKind() == manifest.Secret.Kind {
		cut.Data = inLines(data)
	}
	if len(data) > 0 {
		return []hashed{cut, whole}
	}
	absent, empty := cut, cut
	absent.Data, empty.Data = "", map[string]string{}
	return []hashed{absent, empty}
}

func inLines(values map[string]string) map[string]string {
	cut := make(map[string]string, len(values))
	for key, value := range values {
		if len(value) >= base64Line {
			var lines strings.Builder
			for line := range slices.Chunk([]byte(value), base64Line) {
				lines.Write(line)
				lines.WriteByte('\n')
			}
			value = lines.String()
		}
		cut[key] = value
	}
	return cut
}
