package changeset

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// reference is a value in an object that may be the name of another.
type reference struct {
	value string
	// path is the names of the fields that lead to it.
	path string
	// kind is what the field beside it says, as in a roleRef.
	kind string
}

// referencesOf returns the single values of an object, except its own identity, its labels and its selectors.
func referencesOf(object *unstructured.Unstructured) []reference {
	var (
		found []reference
		walk  func(node any, at reference)
	)
	walk = func(node any, at reference) {
		switch node := node.(type) {
		case map[string]any:
			for name, value := range node {
				if !slices.Contains([]string{"labels", "selector", "matchLabels", "kind", "apiVersion"}, name) {
					walk(value, reference{path: at.path + "." + name, kind: manifest.StringAt(node, "kind")})
				}
			}
		case []any:
			for _, item := range node {
				walk(item, at)
			}
		case string, int64:
			if at.value = fmt.Sprint(node); at.path != ".metadata.name" && at.path != ".metadata.namespace" {
				found = append(found, at)
			}
		}
	}
	walk(manifest.Content(object), reference{})
	return found
}

// What follows the kind in the name of a field, as in configMapKeyRef.name.
var afterKind = regexp.MustCompile(`(s|key|ref|name|claimname)*$`)

// mayName reports whether the value may be the name of an object. With anyKind, the field's own name does not matter.
func (r reference) mayName(object manifest.Ref, anyKind bool) bool {
	if r.value != object.Name {
		return false
	}
	if r.kind != "" && strings.HasSuffix(r.path, ".name") {
		return r.kind == object.Kind
	}
	stem := func(text string) string { return afterKind.ReplaceAllString(lettersOf(text), "") }
	return anyKind || strings.HasSuffix(stem(r.path), stem(object.Kind))
}

func hasValue(references []reference, value string) bool {
	return slices.ContainsFunc(references, func(r reference) bool { return r.value == value })
}

var (
	nameInText = regexp.MustCompile(`[[:alnum:]]([-.:[:alnum:]]*[[:alnum:]])?`)
	nonLetters = regexp.MustCompile(`[^a-z]+`)
)

// wordsOf returns the names that a message may hold. A host name also counts by its first label, a Service's name.
func wordsOf(text string) map[string]bool {
	words := map[string]bool{}
	for _, word := range nameInText.FindAllString(text, -1) {
		label, _, _ := strings.Cut(word, ".")
		words[word], words[label] = true, true
	}
	return words
}

// lettersOf makes "service account" equal to ServiceAccount.
func lettersOf(text string) string { return nonLetters.ReplaceAllString(strings.ToLower(text), "") }
