package change

import (
	"context"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/journal"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/release"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// History returns the records that the cluster has of a release, oldest first. Without a target it returns all those
// in the namespace.
func History(ctx context.Context, env Env, target Target) ([]*record.Record, error) {
	r, err := start(env, "history", true, journal.Options{})
	if err != nil {
		return nil, err
	}
	if err := r.dialFor(ctx, target); err != nil {
		return nil, err
	}
	var found located
	if target.Dir != "" || target.Name != "" {
		found, err = locate(ctx, r, target)
	} else if err = r.connect(); err == nil {
		found.release = release.In(r.cluster, r.cluster.Namespace, "", r.journal)
	}
	if err != nil {
		return nil, err
	}
	records, err := found.release.History(ctx)
	if err == nil && len(records) == 0 {
		missing := "records"
		if name := found.release.Name; name != "" {
			missing += " of release " + name
		}
		r.journal.Warnf("", "namespace %s has no %s; check --name, --namespace and --context", found.release.Namespace, missing)
	}
	return records, err
}

// Revisions returns the numbers of the revisions that a release can be rolled back to, oldest first.
func Revisions(ctx context.Context, env Env, target Target) ([]int, error) {
	r, err := start(env, "history", true, journal.Options{})
	if err != nil {
		return nil, err
	}
	if err := r.dialFor(ctx, target); err != nil {
		return nil, err
	}
	found, err := locate(ctx, r, target)
	if err != nil {
		return nil, err
	}
	return found.release.Revisions(), nil
}
