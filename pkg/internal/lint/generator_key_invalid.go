package lint

import (
	"slices"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// generatorKeyInvalid finds generated keys that the API server refuses.
func generatorKeyInvalid(c *checker) {
	for _, step := range c.Steps {
		for _, pair := range step.Pairs {
			if isValidKey(pair.Key) || len(c.Output) > 0 && !c.ships(step, pair.Key) {
				continue
			}
			fix := "use only letters, digits, '-', '_' and '.'"
			if strings.HasPrefix(pair.Key, "export ") {
				fix = "remove 'export': the file is not read by a shell"
			} else if isValidKey(strings.TrimSpace(pair.Key)) {
				fix = "remove the space round the ="
			}
			c.report(pair.At, fix, "the API server refuses %s, for a character that no key may have", keyName(pair))
		}
	}
}

func isValidKey(key string) bool {
	return !strings.ContainsFunc(key, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("-._", r)
	})
}

// ships reports whether a key that a generator made is in the output.
func (c *checker) ships(step *trace.Step, key string) bool {
	return len(step.Changes) == 0 || slices.ContainsFunc(step.Changes, func(change *trace.Change) bool {
		root := change.Object.Root
		return c.shipped[change.Object] && (root.Get("data", key) != nil || root.Get("binaryData", key) != nil)
	})
}
