package change

import (
	"context"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/journal"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/release"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// List returns the newest record of each release that is not deleted, by namespace and name.
func List(ctx context.Context, env Env, allNamespaces bool) ([]*record.Record, error) {
	r, err := start(env, "list", true, journal.Options{})
	if err != nil {
		return nil, err
	}
	cluster, err := env.Connect()
	if err != nil {
		return nil, err
	}
	namespace := cluster.Namespace
	if allNamespaces {
		namespace = ""
	}
	return release.List(ctx, cluster, namespace, r.journal)
}
