package change

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/explain"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/lint"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/overlay"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/redact"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/settings"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Build renders a tree. It succeeds whenever kustomize does, unless strict is set and there is a finding that
// kz.yaml does not allow. The overlay is nil only after an interrupt.
func Build(ctx context.Context, from overlay.Source, strict bool, secrets *redact.Redactor) (*overlay.Overlay, error) {
	o, err := untilInterrupted(ctx, func() (*overlay.Overlay, error) { return overlay.Build(from, secrets) })
	if o == nil {
		return nil, err
	}
	if failing := countFailing(o.Findings, true); err == nil && strict && failing > 0 {
		err = fmt.Errorf("--strict: the tree has %s; fix that, or allow it in %s", manifest.Count(failing, "finding"), settings.FileName)
	}
	return o, blameRender(err)
}

// untilInterrupted waits for work that cannot be stopped, and leaves it behind if the context ends.
func untilInterrupted[T any](ctx context.Context, work func() (*T, error)) (*T, error) {
	if ctx.Err() != nil {
		return nil, ErrInterrupted
	}
	var (
		result *T
		err    error
	)
	done := make(chan struct{})
	go func() {
		defer close(done)
		result, err = work()
	}()
	select {
	case <-done:
		return result, err
	case <-ctx.Done():
		return nil, ErrInterrupted
	}
}

func countFailing(findings []record.Finding, strict bool) int {
	count := 0
	for _, finding := range findings {
		if finding.Blocks() || strict && finding.Allowed == "" {
			count++
		}
	}
	return count
}

// Check holds overlays to what 'ship' would, side by side. With strict, a warning fails too.
// The review is nil only after an interrupt or a mistake in a flag.
func Check(ctx context.Context, dirs []string, from overlay.Source, strict bool, secrets *redact.Redactor) (*lint.Review, error) {
	overlays, errs := make([]*overlay.Overlay, len(dirs)), make([]error, len(dirs))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, dir := range dirs {
		one := from
		one.Dir = dir
		group.Go(func() error {
			o, err := untilInterrupted(ctx, func() (*overlay.Overlay, error) { return overlay.Load(one, secrets) })
			if o == nil || errors.As(err, new(*overlay.FlagError)) {
				return err
			}
			// The objects of many overlays need not all stay in memory.
			overlays[i], errs[i] = &overlay.Overlay{Findings: o.Findings}, err
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	review := newReview(dirs, overlays, errs, secrets)
	if countFailing(review.Findings, strict)+len(review.Failures) > 0 {
		return review, blameRender(errors.New("the check failed"))
	}
	return review, nil
}

func newReview(dirs []string, overlays []*overlay.Overlay, errs []error, secrets *redact.Redactor) *lint.Review {
	review := &lint.Review{Findings: []record.Finding{}}
	seen := map[record.Finding]bool{}
	for i, o := range overlays {
		for _, finding := range o.Findings {
			if !seen[finding] {
				seen[finding] = true
				finding.Message, finding.Fix = secrets.String(finding.Message), secrets.String(finding.Fix)
				review.Findings = append(review.Findings, finding)
			}
		}
		name := render.DisplayName(dirs[i])
		if failure, ok := errors.AsType[*render.Error](errs[i]); ok {
			message := secrets.String(failure.Cause + "; " + failure.Fix)
			review.Failures = append(review.Failures, lint.Remark{Overlay: name, File: failure.At.File, Line: failure.At.Line, Message: message})
		} else if errs[i] != nil {
			review.Failures = append(review.Failures, lint.Remark{Overlay: name, Message: secrets.String(errs[i].Error())})
		}
	}
	return review
}

// Explain renders a tree, and tells what set the fields of one of its objects.
func Explain(ctx context.Context, from overlay.Source, query explain.Query, secrets *redact.Redactor) (*explain.Explanation, error) {
	o, err := untilInterrupted(ctx, func() (*overlay.Overlay, error) { return overlay.Render(from, secrets) })
	if err != nil {
		return nil, blameRender(err)
	}
	return explain.Explain(o.Render.Trace, query, secrets.String)
}
