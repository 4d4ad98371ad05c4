// Package redact keeps Secret values out of free text: errors from the server, container logs, probe replies.
// It is the second line of defence. Code that knows a value to be secret masks it in the first place.
package redact

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

const (
	// Shorter values, such as "1", would blank out every number and small word.
	minLength = 4
	// Shorter values are masked only as whole words, so that "user" leaves "username" alone.
	minFragment = 8
)

// Redactor masks the values that it has been told of. It is safe for concurrent use, and its zero value is ready.
type Redactor struct {
	mu        sync.Mutex
	spellings map[string]bool
	names     strings.Builder
	matcher   *matcher
}

// Add makes a value secret, in each spelling that a program is likely to print.
func (r *Redactor) Add(value []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.spellings == nil {
		r.spellings = map[string]bool{}
	}
	if len(value) < minLength || r.spellings[string(value)] {
		return
	}
	for _, spelling := range spellings(string(value)) {
		r.spellings[spelling] = true
	}
	r.matcher = nil
}

// AddObject makes every value of a Secret secret. It ignores other objects, and nil.
func (r *Redactor) AddObject(object *unstructured.Unstructured) {
	if object == nil || manifest.RefOf(object).GroupKind() != manifest.Secret {
		return
	}
	for _, value := range manifest.MapAt(object.Object, "stringData") {
		r.Add(fmt.Append(nil, value))
	}
	for _, value := range manifest.MapAt(object.Object, "data") {
		plain, err := base64.StdEncoding.DecodeString(fmt.Sprint(value))
		if err != nil {
			plain = fmt.Append(nil, value)
		}
		r.Add(plain)
	}
	// What kubectl last applied may be older values, which Pods can still hold.
	lastApplied := &unstructured.Unstructured{}
	if lastApplied.UnmarshalJSON([]byte(object.GetAnnotations()[corev1.LastAppliedConfigAnnotation])) == nil {
		r.AddObject(lastApplied)
	}
}

// AddName makes a name public. A Secret often holds one, such as the user "postgres" beside Deployment/postgres,
// and messages would be useless without it.
func (r *Redactor) AddName(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.names.WriteString(name + "\x00")
	r.matcher = nil
}

// String returns the text with every secret value masked.
func (r *Redactor) String(text string) string {
	if text == "" {
		return text
	}
	return r.compiled().mask(text)
}

func (r *Redactor) compiled() *matcher {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.matcher == nil {
		public := r.names.String() + "true\x00false"
		secrets := slices.DeleteFunc(slices.Collect(maps.Keys(r.spellings)), func(spelling string) bool {
			return containsWord(public, spelling)
		})
		slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
		r.matcher = newMatcher(secrets)
	}
	return r.matcher
}

// Content returns a copy of an object's content with every secret value masked.
func (r *Redactor) Content(node any) any {
	switch node := node.(type) {
	case string:
		return r.String(node)
	case []any:
		masked := make([]any, len(node))
		for i, item := range node {
			masked[i] = r.Content(item)
		}
		return masked
	case map[string]any:
		masked := make(map[string]any, len(node))
		for key, value := range node {
			masked[key] = r.Content(value)
		}
		return masked
	}
	return node
}
