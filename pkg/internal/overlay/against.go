package overlay

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/redact"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/source"
)

// Against returns what an overlay is compared with: a file of rendered objects, another overlay,
// or the same overlay at a Git revision. A path wins over a revision of the same name.
func Against(ctx context.Context, current Source, against string, secrets *redact.Redactor) (*Overlay, error) {
	former := Source{Dir: against, Build: current.Build}
	switch info, err := os.Stat(against); {
	case err == nil && !info.IsDir() && current.Manifests == nil:
		objects, err := render.ReadFile(against)
		learn(secrets, objects)
		return &Overlay{Objects: objects}, err
	case err != nil && current.Manifests != nil && !current.Manifests.NamesRelease():
		return nil, &FlagError{fmt.Errorf("--against %s is no file or directory, and a Git revision needs one file or folder after -f", against)}
	case err != nil:
		scratch, err := os.MkdirTemp("", "kz-against-")
		if err != nil {
			return nil, &FlagError{err}
		}
		defer func() { _ = os.RemoveAll(scratch) }()
		if former.Dir, err = source.Export(ctx, current.Dir, against, scratch); err != nil {
			return nil, &FlagError{fmt.Errorf("--against %s is no file or directory, and %w", against, err)}
		}
		if _, err := os.Stat(former.Dir); errors.Is(err, os.ErrNotExist) {
			return &Overlay{}, nil // The overlay is newer than the revision.
		}
	}
	if current.Manifests != nil {
		former.Manifests = &Manifests{Paths: []string{former.Dir}, Recursive: current.Manifests.Recursive}
	}
	o, err := Render(former, secrets)
	if err != nil {
		return nil, fmt.Errorf("--against %s: %w", against, err)
	}
	return o, nil
}
