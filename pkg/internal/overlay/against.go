package overlay

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/redact"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render"
)

// Against returns what an overlay is compared with: a file of rendered objects, another overlay,
// or the same overlay at a Git revision. A path wins over a revision of the same name.
func Against(ctx context.Context, current Source, against string, secrets *redact.Redactor) (o *Overlay, err error) {
	// Windows drops the dots at the end of a path.
	switch info, statErr := os.Stat(against); {
	case statErr != nil, strings.HasSuffix(against, "..."):
		o, err = againstRevision(ctx, current, against, secrets)
	case current.Manifests != nil:
		manifests := &Manifests{Paths: []string{against}, Recursive: current.Manifests.Recursive}
		o, err = Render(Source{Dir: against, Manifests: manifests, Build: current.Build}, secrets)
	case info.IsDir():
		o, err = Render(Source{Dir: against, Build: current.Build}, secrets)
	default:
		objects, err := render.ReadFile(against)
		learn(secrets, objects)
		return &Overlay{Objects: objects}, err
	}
	if err != nil && !errors.As(err, new(*FlagError)) {
		err = fmt.Errorf("--against %s: %w", against, err)
	}
	return o, err
}

func againstRevision(ctx context.Context, current Source, against string, secrets *redact.Redactor) (*Overlay, error) {
	if current.Manifests != nil && !current.Manifests.NamesRelease() {
		return nil, &FlagError{fmt.Errorf("--against %s is not a file or directory, and a Git revision needs one file or folder after -f", against)}
	}
	past, err := OpenPast(ctx, current.Dir, against)
	if err != nil {
		return nil, &FlagError{fmt.Errorf("--against %s is not a file or directory, and %w", against, err)}
	}
	defer past.Close()
	return past.Render(current, secrets)
}
