package changeset

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// format writes one side of a change. Strings go bare, unless they could then be mistaken for the other side.
func format(side, other any) string {
	switch side := side.(type) {
	case nil:
		return ""
	case string:
		if side == "" || side == fmt.Sprint(other) {
			return strconv.Quote(side)
		}
		return side
	case []any:
		if !slices.ContainsFunc(side, isComposite) {
			return inline(side)
		}
	case map[string]any:
	default:
		return fmt.Sprint(side)
	}
	block, err := yaml.Marshal(side)
	if err != nil {
		return inline(side)
	}
	return strings.TrimSuffix(string(block), "\n")
}

// describeBinary stands in for files whose base64 would fill the screen and the record, and tell a reader nothing.
func describeBinary(files map[string]any) map[string]any {
	described := make(map[string]any, len(files))
	for name, encoded := range files {
		described[name] = encoded
		if content, err := base64.StdEncoding.DecodeString(fmt.Sprint(encoded)); err == nil {
			sum := sha256.Sum256(content)
			described[name] = fmt.Sprintf("(%s, sha256 %x)", manifest.Count(len(content), "byte"), sum[:8])
		}
	}
	return described
}

func inline(side any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(side) != nil {
		return fmt.Sprint(side)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

func isComposite(node any) bool {
	switch node.(type) {
	case map[string]any, []any:
		return true
	}
	return false
}
