package manifest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"strings"
)

// kustomize writes ten hexadecimal digits, with 0, 1, 3, a and e turned into g, h, k, m and t.
var hashedName = regexp.MustCompile(`^(.+)-([2456789bcdfghkmt]{10})$`)

// SplitHash splits a name into its family and what has the shape of kustomize's hash suffix.
// The shape alone does not prove that kustomize made the name.
func SplitHash(name string) (family, hash string, ok bool) {
	match := hashedName.FindStringSubmatch(name)
	if match == nil {
		return name, "", false
	}
	return match[1], match[2], true
}

// Family returns the identity that all generations of a generated object share.
func (r Ref) Family() Ref {
	r.Name, _, _ = SplitHash(r.Name)
	return r
}

var suffixLetters = strings.NewReplacer("0", "g", "1", "h", "3", "k", "a", "m", "e", "t")

// HashSuffix returns what kustomize appends to a generated name, given the document of texts that it hashes.
func HashSuffix(document any) string {
	encoded, _ := json.Marshal(document) //nolint:errchkjson // It holds only strings.
	sum := sha256.Sum256(encoded)
	return suffixLetters.Replace(hex.EncodeToString(sum[:5]))
}
