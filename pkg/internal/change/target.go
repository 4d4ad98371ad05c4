package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/journal"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/overlay"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/plan"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/release"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/source"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Target names a release: by its overlay, by its name, or both.
type Target struct {
	overlay.Source
	Name         string
	ImageOptions ImageOptions
}

func (t Target) releaseName(o *overlay.Overlay) (string, error) {
	name := cmp.Or(t.Name, o.Settings.Name, o.Checkout.Release)
	return name, source.CheckName(name)
}

// checkRepository stops one repository from changing another's release by accident. A name that somebody chose is no accident.
func (t Target) checkRepository(ctx context.Context, o *overlay.Overlay, rel *release.Release, adopt bool) error {
	if adopt || t.Name != "" || o.Settings.Name != "" {
		return nil
	}
	return journal.Blame(record.StageDryRun, rel.CheckRepository(ctx, o.Checkout))
}

// load loads an overlay, and asks Git about it meanwhile. The overlay is never nil.
func load(ctx context.Context, r *run, from overlay.Source) (*overlay.Overlay, error) {
	var (
		describing sync.WaitGroup
		checkout   source.Checkout
	)
	if r.env.checkout != nil {
		checkout, from.Renders = *r.env.checkout, r.env.renders
	} else {
		describing.Go(func() { checkout = source.Describe(ctx, from.Dir, r.journal.Files()...) })
	}
	o, err := overlay.Load(from, r.env.Secrets)
	describing.Wait()
	o.Checkout = checkout
	r.journal.Set(func(rec *record.Record) { rec.Source = checkout.Source })
	return o, blameRender(err)
}

// blameRender tells a mistake in an overlay from one in a flag.
func blameRender(err error) error {
	if errors.As(err, new(*overlay.FlagError)) {
		return &journal.UsageError{Err: err}
	}
	return journal.Blame(record.StageRender, err)
}

// renderOverlay is the render stage. It fails on an error finding.
func renderOverlay(ctx context.Context, r *run, target Target) (o *overlay.Overlay, err error) {
	promoted, err := promotedImages(ctx, r, target.ImageOptions)
	if err != nil {
		return nil, err
	}
	target.Images.Given = append(promoted, target.Images.Given...)
	err = r.journal.Stage(ctx, record.StageRender, func() (summary string, err error) {
		o, err = loadKeepingImages(ctx, r, target)
		return reportOverlay(r, o, err)
	})
	return o, err
}

// reportOverlay ends the render stage of an overlay whose load has returned err.
func reportOverlay(r *run, o *overlay.Overlay, err error) (summary string, _ error) {
	if o.Checkout.Unknown != nil {
		r.journal.NotCheckedf(record.StageRender, "the commit, and whether the tree is clean: %v", o.Checkout.Unknown)
	}
	recordOverlay(r.journal, o)
	if err = cmp.Or(err, o.Blocked()); err != nil {
		return "", err
	}
	return manifest.Count(len(o.Objects), "object"), nil
}

func recordOverlay(j *journal.Journal, o *overlay.Overlay) {
	j.Set(func(rec *record.Record) {
		rec.Render.Kustomize, rec.Render.Images, rec.Findings = render.KustomizeVersion, o.Images, o.Findings
	})
	j.Progress.Findings(o.Findings)
}

// resolve places an overlay's objects on the server.
func resolve(r *run, o *overlay.Overlay, defaultNamespace string) (*plan.Resolved, error) {
	resolved := plan.Resolve(o.Objects, r.catalog, defaultNamespace)
	pinned, namespaces := r.env.PinnedNamespace, resolved.Namespaces()
	if pinned != "" && len(namespaces) > 0 && !slices.Contains(namespaces, pinned) {
		return nil, fmt.Errorf("--namespace is %s, but the overlay puts its objects in %s; drop the flag, or change the overlay",
			pinned, manifest.Some(namespaces))
	}
	return resolved, nil
}

// located is a release that was found for a command that does not ship the overlay.
type located struct {
	release *release.Release
	// overlay and resolved are as far as the overlay loads. They are empty if the target has only a name.
	overlay  *overlay.Overlay
	resolved *plan.Resolved
}

// locate finds the release that a target names. A broken overlay is a good reason to look at a release's history,
// or to roll it back, so it only fails a target that names no release.
func locate(ctx context.Context, r *run, target Target) (located, error) {
	o, loadErr := &overlay.Overlay{}, error(nil)
	if target.Dir != "" {
		target.Build.Keyless = true
		o, loadErr = load(ctx, r, target.Source)
	}
	name, err := target.releaseName(o)
	if err != nil || target.Name == "" && o.SettingsBroken {
		return located{}, cmp.Or(loadErr, err)
	}
	if err := r.connect(); err != nil {
		return located{}, err
	}
	resolved, err := resolve(r, o, r.cluster.Namespace)
	if err != nil {
		return located{}, err
	}
	rel, err := release.Open(ctx, r.cluster, name, resolved, r.journal)
	if err == nil && !rel.Exists() {
		err = loadErr
	}
	return located{release: rel, overlay: o, resolved: resolved}, err
}
