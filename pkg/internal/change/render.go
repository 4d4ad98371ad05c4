package change

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/journal"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/overlay"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/source"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// load loads an overlay, and asks Git about it meanwhile. The overlay is never nil.
func load(ctx context.Context, r *run, from overlay.Source) (*overlay.Overlay, error) {
	var (
		describing sync.WaitGroup
		checkout   source.Checkout
	)
	if r.env.checkout != nil {
		checkout, from.Renders = *r.env.checkout, r.env.renders
	} else {
		describing.Go(func() { checkout = source.Describe(ctx, from.Dir, r.journal.Files()...) })
	}
	o, err := overlay.Load(from, r.env.Secrets)
	describing.Wait()
	o.Checkout = checkout
	r.journal.Set(func(rec *record.Record) { rec.Source = checkout.Source })
	return o, blameRender(err)
}

// blameRender tells a mistake in an overlay from one in a flag.
func blameRender(err error) error {
	if errors.As(err, new(*overlay.FlagError)) {
		return &journal.UsageError{Err: err}
	}
	return journal.Blame(record.StageRender, err)
}

// renderOverlay is the render stage. It fails on an error finding.
func renderOverlay(ctx context.Context, r *run, target Target) (o *overlay.Overlay, err error) {
	promoted, err := promotedImages(ctx, r, target.ImageOptions)
	if err != nil {
		return nil, err
	}
	target.Images.Given = append(promoted, target.Images.Given...)
	err = r.journal.Stage(ctx, record.StageRender, func() (summary string, err error) {
		o, err = loadKeepingImages(ctx, r, target)
		return reportOverlay(r, o, err)
	})
	return o, err
}

// reportOverlay ends the render stage of an overlay whose load has returned err.
func reportOverlay(r *run, o *overlay.Overlay, err error) (summary string, _ error) {
	if o.Checkout.Unknown != nil {
		r.journal.NotCheckedf(record.StageRender, "the commit, and whether the tree is clean: %v", o.Checkout.Unknown)
	}
	recordOverlay(r.journal, o)
	if err = cmp.Or(err, o.Blocked()); err != nil {
		return "", err
	}
	return manifest.Count(len(o.Objects), "object"), nil
}

func recordOverlay(j *journal.Journal, o *overlay.Overlay) {
	j.Set(func(rec *record.Record) {
		rec.Render.Kustomize, rec.Render.Images, rec.Findings = render.KustomizeVersion, o.Images, o.Findings
	})
	j.Progress.Findings(o.Findings)
}
