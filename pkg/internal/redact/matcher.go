package redact

import (
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// matcher finds secrets by their first bytes, longest first.
type matcher struct {
	byStart map[string][]string
}

func newMatcher(longestFirst []string) *matcher {
	m := &matcher{byStart: map[string][]string{}}
	for _, secret := range longestFirst {
		m.byStart[secret[:minLength]] = append(m.byStart[secret[:minLength]], secret)
	}
	return m
}

// mask looks at every offset, inside a match too, so that secrets that overlap vanish together.
func (m *matcher) mask(text string) string {
	if len(m.byStart) == 0 {
		return text
	}
	var out strings.Builder
	maskedUntil := 0
	for i := range len(text) {
		length := m.lengthAt(text, i)
		switch {
		case i < maskedUntil:
		case length > 0:
			out.WriteString(manifest.Mask)
		default:
			out.WriteByte(text[i])
		}
		maskedUntil = max(maskedUntil, i+length)
	}
	return out.String()
}

func (m *matcher) lengthAt(text string, at int) int {
	if at+minLength > len(text) {
		return 0
	}
	for _, secret := range m.byStart[text[at:at+minLength]] {
		if strings.HasPrefix(text[at:], secret) && (len(secret) >= minFragment || isWord(text, at, at+len(secret))) {
			return len(secret)
		}
	}
	return 0
}

func containsWord(text, word string) bool {
	for from := 0; ; from++ {
		found := strings.Index(text[from:], word)
		if found < 0 {
			return false
		}
		if from += found; isWord(text, from, from+len(word)) {
			return true
		}
	}
}

func isWord(text string, start, end int) bool {
	return (start == 0 || !isAlphanumeric(text[start-1])) && (end == len(text) || !isAlphanumeric(text[end]))
}

func isAlphanumeric(b byte) bool {
	return '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}
