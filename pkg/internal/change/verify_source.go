package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/overlay"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/policy"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/release"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/settings"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// overlayToVerify renders a target's overlay, with the images that the release was last given. It returns nil for
// a target that has only a name.
func overlayToVerify(ctx context.Context, r *run, target Target) (*overlay.Overlay, error) {
	if target.Dir == "" {
		return nil, nil //nolint:nilnil // Each attempt reads the newest revision instead.
	}
	target.ImageOptions.Keep = true
	return renderOverlay(ctx, r, target)
}

// canCompare reports whether an overlay whose render stage failed still has the objects that another tool would apply.
// Beside ciphertext, the drift would show the live plaintext.
func canCompare(renderErr error) bool {
	blocked, ok := errors.AsType[*overlay.BlockedError](renderErr)
	return ok && !slices.Contains(blocked.Rules, policy.CiphertextRule)
}

// proposeToVerify reads the live objects of an overlay or, if that is nil, of the release's newest stored revision.
func proposeToVerify(ctx context.Context, r *run, o *overlay.Overlay, options VerifyOptions) (*proposal, error) {
	if o != nil {
		if err := options.Checks.CheckCommands(o.Settings.Probes); err != nil {
			return nil, err
		}
		return propose(ctx, r, o, options.Target, compareOnly, false)
	}
	found, err := locate(ctx, r, options.Target)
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
	if apierrors.IsForbidden(err) {
		if revision, err = rel.PublicRevision(ctx, number); err == nil {
			noteSecretObjects(r, rel.Owned(), revision.Objects)
		}
	}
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
		r.journal.Set(func(rec *record.Record) {
			rec.Source, rec.Render.Images, rec.Release.Revision = o.Checkout.Source, o.Images, number
		})
		return fmt.Sprintf("%s, from revision %d", manifest.Count(len(o.Objects), "object"), number), nil
	})
}

// noteSecretObjects names the objects that a revision keeps in Secrets, for a user who could read only the others.
func noteSecretObjects(r *run, owned []manifest.Owned, public []manifest.Object) {
	isRead := map[manifest.Ref]bool{}
	for _, object := range public {
		isRead[object.Ref()] = true
	}
	var unread []string
	for _, object := range owned {
		if object.Rendered && !isRead[object.Ref] {
			unread = append(unread, object.String())
			noteUnwatched(r, object.Ref, "kz could not compare")
		}
	}
	r.journal.NotCheckedf(record.StageDryRun, "%s not compared, because you may not get the Secrets in which the revision keeps secret values",
		cmp.Or(manifest.Some(unread), "some objects"))
}
