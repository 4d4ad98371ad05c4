package redact

import (
	"slices"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// matcher finds secrets in a text, in a time that does not grow with their number.
type matcher struct {
	secrets map[string]bool
	// lengths has, for the first bytes of a secret, the lengths of the secrets that start so, in order.
	lengths map[string][]int
	// public are texts that stay as they are, although they are a secret too.
	public map[string]bool
}

func newMatcher() *matcher {
	return &matcher{secrets: map[string]bool{}, lengths: map[string][]int{}, public: map[string]bool{"true": true, "false": true}}
}

func (m *matcher) add(secret string) {
	m.secrets[secret] = true
	start := secret[:minLength]
	if at, known := slices.BinarySearch(m.lengths[start], len(secret)); !known {
		m.lengths[start] = slices.Insert(m.lengths[start], at, len(secret))
	}
}

// addPublic makes each run of whole words in a name public.
func (m *matcher) addPublic(name string) {
	for start := range len(name) {
		if start > 0 && isAlphanumeric(name[start-1]) {
			continue
		}
		for end := start + minLength; end <= len(name); end++ {
			if isWord(name, start, end) {
				m.public[name[start:end]] = true
			}
		}
	}
}

// mask looks at every offset, inside a match too, so that secrets that overlap vanish together.
func (m *matcher) mask(text string) string {
	if len(m.secrets) == 0 {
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

// lengthAt returns the length of the longest secret at an offset, or 0.
func (m *matcher) lengthAt(text string, at int) int {
	if at+minLength > len(text) {
		return 0
	}
	for _, length := range slices.Backward(m.lengths[text[at:at+minLength]]) {
		end := at + length
		if end <= len(text) && m.secrets[text[at:end]] && !m.public[text[at:end]] && (length >= minFragment || isWord(text, at, end)) {
			return length
		}
	}
	return 0
}

func isWord(text string, start, end int) bool {
	return (start == 0 || !isAlphanumeric(text[start-1])) && (end == len(text) || !isAlphanumeric(text[end]))
}

func isAlphanumeric(b byte) bool {
	return '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}
