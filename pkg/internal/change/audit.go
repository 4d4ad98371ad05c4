package change

import (
	"context"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/health"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/journal"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// AuditOptions are the choices of audit.
type AuditOptions struct {
	// Scope gets its namespace from the connection, unless AllNamespaces is set.
	Scope         health.Scope
	AllNamespaces bool
	Checks        health.Options
	Record        journal.Options
}

// Audit checks the config of live Pods, with no overlay and no release. It stores nothing in the cluster.
func Audit(ctx context.Context, env Env, options AuditOptions) (*Report, error) {
	// Like a dry-run, it has a file only if the options name one. But it previews no change.
	r, err := start(env, "audit", true, options.Record, record.StageConfig)
	if err != nil {
		return nil, err
	}
	r.journal.Set(func(rec *record.Record) { rec.DryRun = false })
	r.dial(ctx)
	if err := r.connect(); err != nil {
		return r.finish(ctx, err)
	}
	if !options.AllNamespaces {
		options.Scope.Namespace = r.cluster.Namespace
	}
	r.journal.Set(func(rec *record.Record) { rec.Release.Namespace = options.Scope.Namespace })
	return r.finish(ctx, r.checker(options.Checks).Audit(ctx, options.Scope))
}
