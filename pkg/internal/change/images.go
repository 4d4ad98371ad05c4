package change

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/journal"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/overlay"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/release"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/store"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// ImageOptions say where images come from, beside those that the user names.
type ImageOptions struct {
	// Keep takes those of the release's current revision.
	Keep bool
	// From is the record of a ship whose images are promoted. VerifyKey, if set, must have signed it.
	From, VerifyKey string
}

// checkNotOverwritten keeps a ship's own record from taking the place of the one that it promotes.
func (o ImageOptions) checkNotOverwritten(recordFile string) error {
	if sameFile(o.From, recordFile) {
		return fmt.Errorf("--record would overwrite %s, which --images-from names; choose another file", o.From)
	}
	return nil
}

// loadKeepingImages is load, with the images of the current revision if they are to be kept. The overlay is never nil.
func loadKeepingImages(ctx context.Context, r *run, target Target) (*overlay.Overlay, error) {
	o, err := load(ctx, r, target.Source)
	if err != nil || !target.ImageOptions.Keep {
		return o, err
	}
	// It takes the objects to find the release. The policies and the rules must then see its images.
	state, err := currentState(ctx, r, o, target)
	if err != nil && o.Blocked() == nil {
		return o, &journal.UsageError{Err: err}
	}
	if target.Images.Inherited = state.Images; len(target.Images.Unmentioned()) == 0 {
		return o, nil
	}
	if state.Revision != state.LastGood {
		r.journal.Warnf(record.StageRender, "the images are those of revision %d, which has not succeeded, so the Pods may run earlier ones", state.Revision)
	}
	return load(ctx, r, target.Source)
}

// promotedImages returns the images of --images-from.
func promotedImages(ctx context.Context, r *run, options ImageOptions) ([]record.Image, error) {
	if options.From == "" {
		return nil, nil
	}
	stored, err := release.FindRecord(ctx, options.From, r.env.Connect)
	var verifier *store.Verifier
	if err == nil && options.VerifyKey != "" {
		verifier, err = store.LoadVerifier(options.VerifyKey)
	}
	if err != nil {
		return nil, &journal.UsageError{Err: fmt.Errorf("--images-from: %w", err)}
	}
	if verifier != nil {
		_, err = verifier.Verify(ctx, stored)
	} else {
		err = stored.CheckUnedited()
	}
	images, unpinned, promoteErr := overlay.Promoted(stored.Record)
	if err = cmp.Or(err, promoteErr); err != nil {
		return nil, journal.Blame(record.StageDryRun, fmt.Errorf("--images-from: %w", err))
	}
	for _, image := range unpinned {
		r.journal.Warnf(record.StageRender, "ship %s saw no Pod run %s, so it is not pinned to a digest", stored.Record.ID, image.Ref)
	}
	return images, nil
}

func currentState(ctx context.Context, r *run, o *overlay.Overlay, target Target) (store.State, error) {
	name, err := target.releaseName(o)
	if err := cmp.Or(err, r.connect()); err != nil {
		return store.State{}, err
	}
	resolved, err := resolve(r, o, r.cluster.Namespace)
	if err != nil {
		return store.State{}, err
	}
	rel, err := release.Open(ctx, r.cluster, name, resolved, r.journal)
	if err != nil {
		return store.State{}, err
	}
	return rel.State(), nil
}

// checkDroppedImages returns an error if a ship would undo an earlier --image only because it does not repeat it.
func checkDroppedImages(r *run, p *proposal, from overlay.Source) error {
	from.Images.Given, from.Images.Inherited = slices.Concat(from.Images.Given, p.overlay.Images), p.release.State().Images
	if len(from.Images.Unmentioned()) == 0 {
		return nil
	}
	kept, err := overlay.Render(from, r.env.Secrets)
	if err != nil {
		return blameRender(err)
	}
	dropped := slices.DeleteFunc(from.Images.Unmentioned(), func(image record.Image) bool { return len(kept.Render.Images[image.Name].Changes) == 0 })
	if len(dropped) == 0 {
		return nil
	}
	var given, ended []string
	for _, image := range dropped {
		given, ended = append(given, "--image "+image.Name+"="+image.Ref), append(ended, "--image "+image.Name+"=")
	}
	return journal.Blame(record.StageDryRun, fmt.Errorf("revision %d was shipped with %s, and this ship would go back to the overlay's own image\n"+
		"    next: pass --keep-images to keep it, --image to set another, or %s to go back",
		p.release.State().Revision, strings.Join(given, " "), strings.Join(ended, " ")))
}
