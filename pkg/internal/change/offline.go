package change

import (
	"context"
	"fmt"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/explain"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/lint"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/overlay"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/redact"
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
	if failing := countUnallowed(o.Findings); err == nil && strict && failing > 0 {
		err = fmt.Errorf("--strict: the tree has %s; fix that, or allow it in %s", manifest.Count(failing, "finding"), settings.FileName)
	}
	return o, blameRender(err)
}

func countUnallowed(findings []record.Finding) int {
	count := 0
	for _, finding := range findings {
		if lint.Fails(finding, true) {
			count++
		}
	}
	return count
}

// Explain renders a tree, and tells what set the fields of one of its objects.
func Explain(ctx context.Context, from overlay.Source, query explain.Query, secrets *redact.Redactor) (*explain.Explanation, error) {
	o, err := untilInterrupted(ctx, func() (*overlay.Overlay, error) { return overlay.Render(from, secrets) })
	if err != nil {
		return nil, blameRender(err)
	}
	return explain.Explain(o.Render.Trace, query, secrets.String)
}
