package change

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/settings"
)

// dialFor is dial for a command that has a target. It first refuses a context that the target's kz.yaml does not list.
func (r *run) dialFor(ctx context.Context, target Target) error {
	if err := target.checkContext(r.env); err != nil {
		return err
	}
	r.dial(ctx)
	return nil
}

// checkContext sends no request. It leaves other faults in kz.yaml or the kubeconfig to the steps that read them next.
func (t Target) checkContext(env Env) error {
	own, err := t.Settings()
	if err != nil && settings.MayHaveContexts(t.Dir) {
		return blameRender(err) // A slip in the file must not turn the guard off.
	}
	listed := own.Contexts.Names()
	if len(listed) == 0 {
		return nil
	}
	if cluster, err := env.Connect(); err == nil && !slices.Contains(listed, cluster.Context) {
		return fmt.Errorf("the context is %q, and %s allows only %s; choose one with --context, or pass --all-contexts to ship, diff or verify",
			cluster.Context, own.File, manifest.Some(listed))
	}
	return nil
}
