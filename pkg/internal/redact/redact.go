// Package redact keeps secret values out of free text: errors from the server, container logs, probe replies.
// It is the second line of defence. A field is masked in the first place because of where its value came from;
// see [manifest.Comparable].
package redact

import (
	"regexp"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

const (
	// Shorter values, such as "1", would blank out every number and small word. See [quotedByServer].
	minLength = 4
	// Shorter values are masked only as whole words, so that "user" leaves "username" alone.
	minFragment = 8
)

// quotedByServer finds where the API server quotes a value that it refuses. There even the shortest is masked.
var quotedByServer = regexp.MustCompile(`((?:(?:Invalid|Unsupported|Duplicate) value|Not found): |\{Value:|expected [\w ()]+, got )("[^"]*"|[\w.+-]*\w)`)

// Redactor masks the values that it has been told of. It is safe for concurrent use, and its zero value is ready.
type Redactor struct {
	mu      sync.RWMutex
	values  map[string]bool
	matcher *matcher
}

// Add makes a value secret, in each spelling that a program is likely to print.
func (r *Redactor) Add(value []byte) {
	r.update(func() {
		if len(value) == 0 || r.values[string(value)] {
			return
		}
		if r.values[string(value)] = true; len(value) >= minLength {
			for _, spelling := range spellings(string(value)) {
				r.matcher.add(spelling)
			}
		}
	})
}

// AddObject learns the values in an object's secret fields. It accepts nil.
func (r *Redactor) AddObject(object *unstructured.Unstructured) {
	if !manifest.HoldsSecrets(object) {
		return
	}
	for _, value := range manifest.SecretValues(object) {
		r.Add(value)
	}
	// Tools keep what they last applied in an annotation. That may be older values, which Pods can still hold.
	for _, annotation := range object.GetAnnotations() {
		lastApplied := &unstructured.Unstructured{}
		if strings.HasPrefix(annotation, "{") && lastApplied.UnmarshalJSON([]byte(annotation)) == nil {
			r.AddObject(lastApplied)
		}
	}
}

// AddName makes a name public. A Secret often holds one, such as the user "postgres" beside Deployment/postgres,
// and messages would be useless without it.
func (r *Redactor) AddName(name string) {
	r.update(func() {
		for word := range strings.FieldsSeq(name) {
			r.matcher.addPublic(word)
		}
	})
}

func (r *Redactor) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.matcher == nil {
		r.values, r.matcher = map[string]bool{}, newMatcher()
	}
	change()
}

// String returns the text with every secret value masked.
func (r *Redactor) String(text string) string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if len(r.values) == 0 {
		return text
	}
	text = r.matcher.mask(text)
	if !strings.Contains(text, "alue:") && !strings.Contains(text, "found: ") && !strings.Contains(text, ", got ") {
		return text // The expression is slow, and a text may be a whole manifest.
	}
	return quotedByServer.ReplaceAllStringFunc(text, func(quote string) string {
		if match := quotedByServer.FindStringSubmatch(quote); r.values[strings.Trim(match[2], `"`)] {
			return match[1] + manifest.Mask
		}
		return quote
	})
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
