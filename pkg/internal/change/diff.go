package change

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/diff"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/plan"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/source"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// DiffOptions are the choices of diff.
type DiffOptions struct {
	Target
	Guards plan.Options
	// Against is a Git revision, a directory or a file to compare with, in place of the cluster.
	Against string
}

// Difference is what diff found.
type Difference struct {
	Record *record.Record
	// Versions holds each object that differs.
	Versions []Versions
}

// Versions is an object's content before and after, with Secret values masked. Either may be nil.
type Versions struct {
	Ref           manifest.Ref
	Before, After map[string]any
}

// Diff says what shipping an overlay would change. Its error is [ErrDifferent] if that is anything.
func Diff(ctx context.Context, env Env, options DiffOptions) (*Difference, error) {
	r, err := env.begin("diff", true, RecordOptions{}, record.StageRender, record.StageDryRun, record.StageDiff)
	if err != nil {
		return nil, err
	}
	p := newPreview(r)
	var entries []*changeset.Entry
	if options.Against == "" {
		entries, err = p.diffWithCluster(ctx, options)
	} else {
		entries, err = p.diffWithRender(ctx, options)
	}
	if err == nil && differs(p.record.Objects) {
		err = ErrDifferent
	}
	report, err := r.finish(ctx, err)

	difference := &Difference{Record: report.Record}
	for _, entry := range entries {
		if entry.Action != record.Unchanged {
			before, after := manifest.Comparable(diff.Versions(entry))
			difference.Versions = append(difference.Versions, Versions{Ref: entry.Ref, Before: before, After: after})
		}
	}
	return difference, err
}

func (p *preview) diffWithCluster(ctx context.Context, options DiffOptions) ([]*changeset.Entry, error) {
	p.dial(ctx)
	if err := p.render(ctx, options.OverlayOptions); err != nil {
		return nil, err
	}
	live, err := p.read(ctx, options.Target, options.Guards, false)
	if err != nil {
		return nil, err
	}
	if err = p.dryRun(ctx, live); p.plan == nil {
		return nil, err
	}
	if p.noteUnjudged(); err == nil {
		err = p.diff(ctx, nil)
	}
	return p.entries(), err
}

func (p *preview) diffWithRender(ctx context.Context, options DiffOptions) (entries []*changeset.Entry, err error) {
	if err := p.render(ctx, options.OverlayOptions); err != nil {
		return nil, err
	}
	p.skip(record.StageDryRun, "--against")
	err = p.stage(ctx, record.StageDiff, func() (string, error) {
		former, err := renderAgainst(ctx, options)
		if err != nil {
			return "", err
		}
		learn(p.Secrets, former)
		entries = diff.Between(former, p.overlay.Objects)
		p.record.Objects, p.record.Capacity = describe(entries, ""), diff.Measure(entries).Against(nil)
		return tally(p.record.Objects), nil
	})
	return entries, err
}

// renderAgainst takes --against for a path if there is one of that name, and else for a Git revision.
func renderAgainst(ctx context.Context, options DiffOptions) ([]manifest.Object, error) {
	dir := options.Against
	switch info, err := os.Stat(dir); {
	case err == nil && !info.IsDir():
		objects, err := render.ReadFile(dir)
		return objects, inStage(record.StageRender, err)
	case err != nil:
		scratch, err := os.MkdirTemp("", "kz-against-")
		if err != nil {
			return nil, &usageError{err}
		}
		defer func() { _ = os.RemoveAll(scratch) }()
		if dir, err = source.Export(ctx, options.Dir, options.Against, scratch); err != nil {
			return nil, &usageError{fmt.Errorf("--against %s is no file or directory, and %w", options.Against, err)}
		}
		if _, err := os.Stat(dir); errors.Is(err, os.ErrNotExist) {
			return nil, nil // The overlay is newer than the revision.
		}
	}
	result, err := render.Build(dir, options.Build)
	if err != nil {
		return nil, inStage(record.StageRender, fmt.Errorf("--against %s: %w", options.Against, err))
	}
	objects, err := result.Objects()
	return objects, inStage(record.StageRender, err)
}
