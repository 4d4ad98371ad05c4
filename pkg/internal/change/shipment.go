package change

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/overlay"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/release"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/store"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// shipment is a change that has passed the dry-run and the diff, and is ready to be written.
type shipment struct {
	change   *proposal
	options  ShipOptions
	revision *release.Revision
	// approved is the plan that the run is held to, or nil.
	approved *record.Record
}

// prepareShip runs the stages between the render and the confirmation. It writes nothing.
func prepareShip(ctx context.Context, r *run, o *overlay.Overlay, options ShipOptions, approved *record.Record) (*shipment, error) {
	if err := options.Checks.CheckCommands(o.Settings.Probes); err != nil && !options.DryRun {
		return nil, err
	}
	p, err := propose(ctx, r, o, options.Target, options.Guards, !options.DryRun)
	if err != nil {
		return nil, err
	}
	if err := options.checkRepository(ctx, o, p.release, options.Guards.Adopt); err != nil {
		return nil, err
	}
	if err := checkDroppedImages(r, p, options.Source); err != nil {
		return nil, err
	}
	s := &shipment{change: p, options: options, approved: approved}
	mark := release.Change{Checkout: o.Checkout, TakeOver: options.Guards.Adopt && p.release.CheckRepository(ctx, o.Checkout) != nil}
	return s, review(ctx, r, s, mark)
}

// review dry-runs a shipment, and shows what it would do.
func review(ctx context.Context, r *run, s *shipment, mark release.Change) error {
	p := s.change
	if err := dryRun(ctx, r, p); err != nil {
		return err
	}
	if s.options.DryRun {
		noteUnchecked(r, p)
	}
	err := summarise(ctx, r, p, func() error {
		planRestarts(ctx, r, s)
		return errors.Join(holdToPlan(ctx, r, s), guardEmptyRender(r.env, s))
	})
	if err != nil {
		return err
	}
	r.journal.Progress.Planned(r.journal.Record())
	mark.Plan, mark.Digest, mark.HistoryLimit = p.plan, p.digest, p.overlay.Settings.HistoryLimit
	mark.Images, mark.Manifest = p.overlay.Images, func() store.Revision { return toStore(p) }
	s.revision = p.release.NewRevision(mark)
	return nil
}

// guardEmptyRender stops a slip, such as an emptied resources list, from pruning a whole release.
func guardEmptyRender(env Env, s *shipment) error {
	if !isEmptyUnconfirmed(env, s.change) || len(s.change.plan.Removals) == 0 || s.options.DryRun {
		return nil
	}
	return errors.New("the overlay renders nothing, so pruning would delete the whole release; " +
		"if you want that, use 'kubectl kz delete', or confirm it with --yes")
}

func isEmptyUnconfirmed(env Env, p *proposal) bool {
	return len(p.plan.Entries) == 0 && !env.Confirmed && env.Confirm == nil
}

// toStore returns what a later rollback needs.
func toStore(p *proposal) store.Revision {
	o := p.overlay
	revision := store.Revision{Settings: o.Settings.Raw, Source: o.Checkout.Source, Images: o.Images, Unordered: o.Unordered}
	for i, object := range o.Objects {
		// The namespace is the one that the object went to. The rest is as rendered: an autoscaler's count is not.
		object.Unstructured = &unstructured.Unstructured{Object: manifest.Content(object.Unstructured)}
		object.SetNamespace(p.rendered[i].Ref.Namespace)
		revision.Objects = append(revision.Objects, object)
	}
	return revision
}
