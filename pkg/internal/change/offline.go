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
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/policy"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/redact"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/settings"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Built is a tree as kustomize renders it, with the findings of the rules.
type Built struct {
	*render.Result

	Findings   []record.Finding
	NotChecked string
}

// Build renders a tree. It succeeds whenever kustomize does, unless strict is set and there is a finding that
// kz.yaml does not allow. The result is nil only after an interrupt.
func Build(ctx context.Context, dir string, options render.Options, strict bool, secrets *redact.Redactor) (*Built, error) {
	result, err := untilInterrupted(ctx, func() (*render.Result, error) { return render.Build(dir, options) })
	if result == nil {
		return nil, err
	}
	built := &Built{Result: result, Findings: lint.Check(result.Trace), NotChecked: lint.NotChecked(result.Trace)}
	if len(built.Findings) > 0 {
		objects, objectsErr := result.Objects()
		learn(secrets, objects)
		built.Findings, err = withAllowances(dir, built.Findings), errors.Join(err, objectsErr)
	}
	if failing := countFailing(built.Findings, true); err == nil && strict && failing > 0 {
		err = fmt.Errorf("--strict: the tree has %s; mend that, or allow it in %s", manifest.Count(failing, "finding"), settings.FileName)
	}
	return built, inStage(record.StageRender, err)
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

// withAllowances marks the findings that kz.yaml allows. Mistakes in that file are for 'check' to report.
func withAllowances(dir string, findings []record.Finding) []record.Finding {
	loaded, err := settings.Load(dir)
	if err != nil {
		return findings
	}
	allowed, err := policy.Allow(findings, loaded.Allow, nil, lint.Rules())
	if err != nil {
		return findings
	}
	return allowed[:len(findings)]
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
func Check(ctx context.Context, dirs []string, options OverlayOptions, strict bool, secrets *redact.Redactor) (*lint.Review, error) {
	overlays, errs := make([]*Overlay, len(dirs)), make([]error, len(dirs))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, dir := range dirs {
		one := options
		one.Dir = dir
		group.Go(func() error {
			overlay, err := untilInterrupted(ctx, func() (*Overlay, error) { return Render(one, secrets) })
			if err != nil && !errors.As(err, new(*StageError)) {
				return err
			}
			// The objects of many overlays need not all stay in memory.
			overlays[i], errs[i] = &Overlay{Findings: overlay.Findings, NotChecked: overlay.NotChecked}, err
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	review := newReview(dirs, overlays, errs, secrets)
	if countFailing(review.Findings, strict)+len(review.Failures) > 0 {
		return review, inStage(record.StageRender, errors.New("the check failed"))
	}
	return review, nil
}

func newReview(dirs []string, overlays []*Overlay, errs []error, secrets *redact.Redactor) *lint.Review {
	review := &lint.Review{Findings: []record.Finding{}}
	seen := map[record.Finding]bool{}
	for i, overlay := range overlays {
		for _, finding := range overlay.Findings {
			if !seen[finding] {
				seen[finding] = true
				finding.Message, finding.Fix = secrets.String(finding.Message), secrets.String(finding.Fix)
				review.Findings = append(review.Findings, finding)
			}
		}
		name := render.DisplayName(dirs[i])
		if overlay.NotChecked != "" {
			review.NotChecked = append(review.NotChecked, lint.Remark{Overlay: name, Message: overlay.NotChecked})
		}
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
func Explain(ctx context.Context, dir string, options render.Options, query explain.Query, secrets *redact.Redactor) (*explain.Explanation, error) {
	result, err := untilInterrupted(ctx, func() (*render.Result, error) { return render.Build(dir, options) })
	if err != nil {
		return nil, inStage(record.StageRender, err)
	}
	objects, err := result.Objects()
	if err != nil {
		return nil, inStage(record.StageRender, err)
	}
	learn(secrets, objects)
	return explain.Explain(result.Trace, query, secrets.String)
}
