package health

import (
	"context"
	"errors"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/effective"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/journal"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// AuditError reports that an audit has found problems. The record lists them.
type AuditError struct {
	Stale, CannotStart int
}

func (e *AuditError) Error() string {
	stale := "stale config in " + manifest.Count(e.Stale, "workload")
	cannotStart := manifest.Count(e.CannotStart, "workload") + " could not start again"
	switch {
	case e.CannotStart == 0:
		return stale
	case e.Stale == 0:
		return cannotStart
	}
	return cannotStart + ", and there is " + stale
}

// Audit checks the config of any Pods, whoever deployed them, and whether they could start again.
func (c *Checker) Audit(ctx context.Context, scope Scope) error {
	c.Secrets.AddName(scope.Namespace)
	return c.Journal.Stage(ctx, record.StageConfig, func() (string, error) {
		pods, owners, err := c.findPods(ctx, scope)
		if err != nil {
			return "", &journal.UsageError{Err: err}
		}
		result, err := effective.Check(ctx, c.Cluster, effective.Input{
			Pods: pods, Audit: true, NoExec: c.Options.NoExec, DebugImage: c.Options.DebugImage, RequireObserved: c.Options.RequireObserved,
			Timeout: c.Options.Timeout, Secrets: c.Secrets, Progress: c.Journal.Progress.Counted,
		})
		failure := &effective.Error{}
		if err != nil && !errors.As(err, &failure) {
			return "", err
		}
		problems := c.advise(ctx, groupProblems(failure.Groups, result.Missing, owners))
		c.Journal.Set(func(rec *record.Record) { rec.Pods, rec.Problems = result.Pods, problems })
		c.Journal.Note(result.Notes...)
		if len(problems) == 0 {
			return result.Summary, err
		}
		found := &AuditError{}
		for _, problem := range problems {
			found.Stale += min(len(problem.StalePods), 1)
			found.CannotStart += min(len(problem.Missing), 1)
		}
		return result.Summary, found
	})
}
