package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/diff"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/lint"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/overlay"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/redact"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/source"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// DiffMany compares the overlays that the arguments name with a Git revision. The review is that of the affected ones.
// Its error is [ErrDifferent] if there are any, and none has failed. The results are nil if it could not compare.
func DiffMany(ctx context.Context, env Env, args []string, options DiffOptions) (*diff.Overlays, *lint.Review, error) {
	past, err := overlay.OpenPast(ctx, args[0], options.Against)
	if err != nil {
		return nil, nil, fmt.Errorf("--against %s: many overlays are compared with a Git revision, and %w", options.Against, err)
	}
	defer past.Close()
	checkout := sync.OnceValue(func() source.Checkout { return past.Describe(ctx) })
	go checkout()

	options.Build.Keyless = true
	candidates, found, err := past.Candidates(args, options.Source)
	if err != nil {
		return nil, nil, cmp.Or(past.Err(), blameRender(err))
	}
	outcomes, err := sideBySide(ctx, candidates, func(c overlay.Candidate, secrets *redact.Redactor) (*affected, error) {
		own := env
		own.Secrets = secrets
		return diffCandidate(ctx, own, past, c, checkout().Of(c.Dir))
	})
	if err = cmp.Or(past.Err(), err); err != nil {
		return nil, nil, err
	}

	result := &diff.Overlays{Against: options.Against, Found: found, Affected: []diff.Overlay{}}
	var verdicts []lint.Verdict
	for _, outcome := range outcomes {
		if outcome != nil {
			result.Affected, verdicts, err = append(result.Affected, outcome.Overlay), append(verdicts, outcome.verdict), ErrDifferent
		}
	}
	review := lint.NewReview(verdicts)
	if len(review.Failures) > 0 {
		err = blameRender(errors.New(manifest.Count(len(review.Failures), "overlay") + " failed"))
	}
	return result, review, err
}

// affected is an overlay's diff, and what is wrong with it.
type affected struct {
	diff.Overlay

	verdict lint.Verdict
}

// diffCandidate is the diff of one overlay among many. It returns nil for one that is not affected.
func diffCandidate(ctx context.Context, env Env, past *overlay.Past, c overlay.Candidate, checkout source.Checkout) (*affected, error) {
	r, err := startDiff(env)
	if err != nil {
		return nil, err
	}
	r.journal.Set(func(rec *record.Record) { rec.Source = checkout.Source })
	o := &overlay.Overlay{}
	err = r.journal.Stage(ctx, record.StageRender, func() (summary string, err error) {
		if !c.Deleted {
			o, err = overlay.Load(c.Source, env.Secrets)
		}
		o.Checkout = checkout
		return reportOverlay(r, o, blameRender(err))
	})
	var entries []*changeset.Entry
	if err == nil {
		entries, err = compareRenders(ctx, r, o, func() (*overlay.Overlay, error) { return renderFormer(r, past, c), nil })
	}

	status, outcome := diff.Changed, ErrDifferent
	switch {
	case errors.As(err, new(*overlay.FlagError)), ctx.Err() != nil:
		return nil, cmp.Or(ctx.Err(), err)
	case err != nil && past.IsUnaffected(c):
		return nil, nil
	case err != nil:
		status, outcome = diff.Failed, err
	case c.Added:
		status = diff.Added
	case c.Deleted:
		status = diff.Deleted
	case !differs(entries):
		return nil, nil
	}
	report, _ := r.finish(ctx, outcome) // It gives back the outcome, as there is no file to save.
	return &affected{diff.Overlay{Dir: c.Dir, Status: status, Record: report.Record}, newVerdict(c.Dir, o, err, env.Secrets)}, nil
}

// renderFormer takes an overlay that did not render at the revision for empty, so that the change which fixes it can pass.
func renderFormer(r *run, past *overlay.Past, c overlay.Candidate) *overlay.Overlay {
	former, err := past.Render(c.Source, r.env.Secrets)
	if err != nil {
		r.journal.NotCheckedf(record.StageDiff, "what the overlay had before, as it does not render at the old revision: %v", err)
		return &overlay.Overlay{}
	}
	return former
}
