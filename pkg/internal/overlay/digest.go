package overlay

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// Digest returns the SHA-256 of what build prints, with secret values masked. It works that out only once.
func (o *Overlay) Digest() (string, error) {
	o.digest.once.Do(func() { o.digest.sum, o.digest.err = o.sum() })
	return o.digest.sum, o.digest.err
}

type digest struct {
	once sync.Once
	sum  string
	err  error
}

func (o *Overlay) sum() (string, error) {
	documents, err := o.printed()
	if err != nil {
		return "", err
	}
	for i, object := range o.Objects {
		content := object.Object
		if manifest.HoldsSecrets(object.Unstructured) {
			content = manifest.Masked(object.Unstructured)
		} else if documents[i] != "" {
			continue
		}
		document, err := yaml.Marshal(content)
		if err != nil {
			return "", err
		}
		documents[i] = string(document)
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(documents, separator)))), nil
}

const separator = "---\n"

// printed returns each object as the renderer prints it, which is faster than marshalling it again.
// For a stored manifest the documents are empty.
func (o *Overlay) printed() ([]string, error) {
	if o.Render != nil {
		output, err := o.Render.YAML()
		if err != nil {
			return nil, err
		}
		// A value of several lines is indented, so a separator at the start of a line is a real one.
		documents := strings.SplitAfter(string(output), "\n"+separator)
		for i := range len(documents) - 1 {
			documents[i] = strings.TrimSuffix(documents[i], separator)
		}
		if len(documents) == len(o.Objects) {
			return documents, nil
		}
	}
	return make([]string, len(o.Objects)), nil
}
