package release

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/source"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/store"
)

// CheckRepository refuses a checkout of another repository than the one that the release is shipped from.
// Two repositories with the same name and layout give their releases the same name.
func (r *Release) CheckRepository(ctx context.Context, checkout source.Checkout) error {
	known, repository := r.found.Repositories, checkout.Repository()
	if len(known) == 0 || repository == "" || slices.Contains(known, repository) || checkout.HasCommit(ctx, r.found.Commit) {
		return nil
	}
	return fmt.Errorf("release %q is shipped from the repository %s, and this checkout is of %s\n"+
		"    next: give this overlay a name of its own, with --name or in kz.yaml; if the repository has moved, take the release over with --adopt",
		r.Name, known[0], repository)
}

// withRepository remembers where a ship came from. Mirrors add to the list; a take-over starts a new one.
func withRepository(state store.State, checkout source.Checkout, takeOver bool) store.State {
	repository := checkout.Repository()
	if repository == "" {
		return state
	}
	if takeOver {
		state.Repositories = nil
	}
	if !slices.Contains(state.Repositories, repository) {
		state.Repositories = append(slices.Clip(state.Repositories), repository)
	}
	state.Commit = cmp.Or(checkout.Commit, state.Commit)
	return state
}
