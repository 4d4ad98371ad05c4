package overlay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/redact"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/settings"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/source"
)

// Past renders overlays as they were at a Git revision. It is safe for concurrent use.
type Past struct {
	revision *source.Revision
	tree     *render.Tree
}

// OpenPast opens a revision of the repository that holds a DIR or a DIR/.... The caller closes it.
func OpenPast(ctx context.Context, arg, name string) (*Past, error) {
	dir, _ := cutPattern(arg)
	revision, err := source.OpenRevision(ctx, dir, name)
	if err != nil {
		return nil, err
	}
	return &Past{revision: revision, tree: render.NewTree(revision)}, nil
}

// Close frees what the revision holds.
func (p *Past) Close() { p.revision.Close() }

// Err returns an error if Git has failed to give a file.
func (p *Past) Err() error { return p.revision.Err() }

// Render is [Render] at the revision. The overlay is empty for one that is newer than the revision.
func (p *Past) Render(from Source, secrets *redact.Redactor) (o *Overlay, err error) {
	former := Source{Dir: source.Absolute(from.Dir), Build: from.Build}
	if from.Manifests == nil && !p.hasOverlay(former.Dir) || !p.revision.Tracks(former.Dir) {
		return &Overlay{}, nil
	}
	if from.Manifests == nil {
		former.Build.Tree = p.tree
		if o, err = Render(former, secrets); !errors.Is(err, render.ErrNeedsDisk) {
			return o, cmp.Or(p.Err(), err)
		}
	}
	// The copy is on the disk, as the work tree is.
	former.Build.Tree = from.Build.Tree
	if former.Dir, err = p.revision.Export(former.Dir); err != nil {
		return &Overlay{}, err
	}
	if from.Manifests != nil {
		former.Manifests = &Manifests{Paths: []string{former.Dir}, Recursive: from.Manifests.Recursive}
	}
	return Render(former, secrets)
}

func (p *Past) hasOverlay(dir string) bool {
	return p.revision.Tracks(filepath.Join(dir, cmp.Or(kustomizationIn(p.tree, dir), "kustomization.yaml")))
}

// Candidate is an overlay that a change since the revision may affect.
type Candidate struct {
	Source
	Inputs Inputs
	// Added is true if the revision lacks the overlay, and Deleted if only the revision has it.
	Added, Deleted bool
}

// Candidates finds the overlays that the arguments name, now or at the revision. It leaves out those whose files have
// not changed, and renders none. It also returns how many overlays it found.
func (p *Past) Candidates(args []string, from Source) (candidates []Candidate, found int, err error) {
	for _, arg := range args {
		if dir, _ := cutPattern(arg); !p.revision.Holds(source.Absolute(dir)) {
			return nil, 0, &FlagError{fmt.Errorf("%s is not in the repository of %s; compare it in a command of its own", arg, args[0])}
		}
	}
	from.Build.Tree = render.NewTree(nil)
	current := layout{from.Build.Tree, &outlines{}}
	dirs, err := findDirs(args, current, layout{p.tree, current.outlines})
	if err != nil {
		return nil, 0, err
	}
	comparer := &inputComparer{old: p.tree, current: current, layers: map[string]Inputs{}}
	for _, from.Dir = range dirs {
		dir := source.Absolute(from.Dir)
		exists, existed := kustomizationIn(current.tree, dir) != "", p.hasOverlay(dir)
		if !existed && kustomizationIn(p.tree, dir) != "" && !slices.Contains(args, from.Dir) {
			continue // Git ignores it, so it is no part of a change.
		}
		candidate := Candidate{Source: from, Inputs: InputsChanged, Added: !existed, Deleted: existed && !exists}
		if exists && existed && !comparer.fileDiffers(filepath.Join(dir, settings.FileName)) {
			candidate.Inputs = comparer.entry(dir)
		}
		if candidate.Inputs != InputsSame {
			candidates = append(candidates, candidate)
		}
	}
	return candidates, len(dirs), nil
}

// IsUnaffected reports whether an overlay that may read a changed file renders as it did.
func (p *Past) IsUnaffected(c Candidate) bool {
	if c.Inputs != InputsUnknown {
		return false
	}
	secrets := &redact.Redactor{}
	is, isErr := Render(c.Source, secrets)
	was, wasErr := p.Render(c.Source, secrets)
	return isErr == nil && wasErr == nil && slices.EqualFunc(is.Objects, was.Objects, func(a, b manifest.Object) bool { return reflect.DeepEqual(a.Object, b.Object) })
}

// Describe returns the checkout of the work tree.
func (p *Past) Describe(ctx context.Context) source.Checkout { return p.revision.Describe(ctx) }
