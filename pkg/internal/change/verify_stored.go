package change

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/overlay"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/release"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/settings"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// proposeToVerify reads the live objects of an overlay or, if that is nil, of the release's newest stored revision.
func proposeToVerify(ctx context.Context, r *run, o *overlay.Overlay, target Target) (*proposal, error) {
	if o != nil {
		return propose(ctx, r, o, target, compareOnly, false)
	}
	found, err := locate(ctx, r, target)
	if err != nil {
		return nil, err
	}
	if o, err = openNewestRevision(ctx, r, found.release); err != nil {
		return nil, err
	}
	return proposeTo(ctx, r, o, found.release, compareOnly, false)
}

// openNewestRevision takes the place of the render stage.
func openNewestRevision(ctx context.Context, r *run, rel *release.Release) (*overlay.Overlay, error) {
	state, stored := rel.State(), rel.Revisions()
	if !rel.Exists() || state.IsDeleted() {
		return nil, rel.NotFound()
	}
	if len(stored) == 0 {
		return nil, fmt.Errorf("release %s has no stored manifest; run 'kubectl kz verify DIR' in a checkout", rel.Name)
	}
	number := slices.Max(stored)
	revision, err := rel.Revision(ctx, number)
	if err != nil {
		return nil, fmt.Errorf("cannot read revision %d of release %s: %w; run 'kubectl kz verify DIR' in a checkout", number, rel.Name, err)
	}
	o, err := overlay.FromRevision(number, revision, "", r.env.Secrets)
	if err != nil {
		return nil, err
	}
	return o, r.journal.Stage(ctx, record.StageRender, func() (string, error) {
		if number < state.Revision {
			r.journal.NotCheckedf(record.StageRender, "revision %d (%s), whose manifest is not stored; kz compares with revision %d",
				state.Revision, state.Outcome, number)
		}
		for _, name := range o.DropUntrustedProbes(settings.Settings{}) {
			r.journal.NotCheckedf(record.StageProbes, "probe %s: a command runs only from a checkout", name)
		}
		r.journal.Set(func(rec *record.Record) { rec.Source, rec.Release.Revision = o.Checkout.Source, number })
		return fmt.Sprintf("%s, from revision %d", manifest.Count(len(o.Objects), "object"), number), nil
	})
}
