package cleanup

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// mention is a name that stands somewhere in an object, with the namespaces that stand beside it.
type mention struct {
	name       string
	namespaces []string
}

// search looks for names in any field. kz cannot know which fields of a custom resource are references,
// and a name that ends in a hash does not turn up by chance.
type search struct {
	wanted func(name string) bool
	found  []mention
}

// mentionsIn returns the wanted names that an object holds outside its own name and its bookkeeping.
func mentionsIn(object *unstructured.Unstructured, wanted func(name string) bool) []mention {
	s := search{wanted: wanted}
	for field, value := range object.Object {
		if field != "metadata" {
			s.value(value, object.Object)
		}
	}
	s.value(manifest.MapAt(object.Object, "metadata", "labels"), nil)
	annotations := manifest.MapAt(object.Object, "metadata", "annotations")
	for key, value := range annotations {
		if key != corev1.LastAppliedConfigAnnotation {
			s.value(value, annotations)
		}
	}
	return s.found
}

func (s *search) value(value any, parent map[string]any) {
	switch value := value.(type) {
	case string:
		s.text(value, parent)
	case []any:
		for _, item := range value {
			s.value(item, parent)
		}
	case map[string]any:
		for key, field := range value {
			s.text(key, value)
			s.value(field, value)
		}
	}
}

// text finds whole names, as in "--config=shop/settings-5f7h2k9b4d" or "/etc/settings-5f7h2k9b4d.yaml".
func (s *search) text(text string, parent map[string]any) {
	for start := 0; start < len(text); {
		end := start
		for end < len(text) && inName(text[end]) {
			end++
		}
		for _, name := range namesIn(text[start:end], s.wanted) {
			s.found = append(s.found, mention{name: name, namespaces: namespacesBeside(text[:start], parent)})
		}
		start = end + 1
	}
}

// namesIn returns the wanted names in a word. A dot may be part of a name or stand beside one, and a dash
// may follow one. After a dash none starts, or prod-settings would keep settings.
func namesIn(word string, wanted func(string) bool) []string {
	const shortest, longest = len("a-0123456789"), 253
	var names []string
	for word = strings.TrimLeft(word, "-"); len(word) >= shortest; _, word, _ = strings.Cut(word, ".") {
		for end := shortest; end <= min(len(word), longest); end++ {
			endsHere := end == len(word) || word[end] == '.' || word[end] == '-'
			if endsHere && word[end-shortest+1] == '-' && wanted(word[:end]) {
				names = append(names, word[:end])
			}
		}
	}
	return names
}

// namespacesBeside returns the namespace in "namespace/name", and that in a neighbouring field such as secretNamespace.
func namespacesBeside(before string, parent map[string]any) []string {
	var namespaces []string
	if before, ok := strings.CutSuffix(before, "/"); ok {
		start := len(before)
		for start > 0 && inName(before[start-1]) {
			start--
		}
		namespaces = append(namespaces, before[start:])
	}
	for key, value := range parent {
		if namespace, ok := value.(string); ok && strings.HasSuffix(strings.ToLower(key), "namespace") {
			namespaces = append(namespaces, namespace)
		}
	}
	return namespaces
}

func inName(c byte) bool { return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '-' || c == '.' }
