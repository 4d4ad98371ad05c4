package plan

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/configref"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Delete plans the removal of all that a release owns.
func (p *Planner) Delete(ctx context.Context, owned []manifest.Owned) (*Plan, error) {
	p.Options.Prune = true
	plan := &Plan{}
	return plan, p.planRemovals(ctx, plan, owned)
}

// leftBehind returns what the release owns and the overlay no longer has. Old generated objects are not among them:
// a rollback may need those, so they are for clean-up to judge.
func leftBehind(entries []*changeset.Entry, owned []manifest.Owned) []manifest.Owned {
	rendered := make(map[manifest.Ref]bool, len(entries))
	for _, entry := range entries {
		rendered[entry.Ref] = true
	}
	return slices.DeleteFunc(slices.Clone(owned), func(object manifest.Owned) bool { return rendered[object.Ref] || object.Generated })
}

func (p *Planner) planRemovals(ctx context.Context, plan *Plan, owned []manifest.Owned) error {
	candidates, err := p.stillOwned(ctx, plan, owned)
	if err != nil || len(candidates) == 0 {
		return err
	}
	dependants := dependantsOf(plan.Entries)
	for _, entry := range candidates {
		switch dependant, needed := dependants.of(entry); {
		case needed:
			plan.warnf("%s has left the overlay, and stays because %s needs it", entry.Ref, dependant)
		case !p.Options.Prune || p.Options.CompareOnly:
			plan.warnf("%s has left the overlay and is still in the cluster; delete it with --prune", entry.Ref)
		default:
			plan.Removals = append(plan.Removals, entry)
		}
	}

	failures := make([]error, len(plan.Removals))
	kube.Each(plan.Removals, func(i int, entry *changeset.Entry) { failures[i] = p.dryRunDelete(ctx, entry) })
	for i, entry := range plan.Removals {
		switch loss := changeset.DataLoss(entry.Live); {
		case kube.IsRefusal(failures[i]):
			plan.refusals = append(plan.refusals, serverRefusal(entry, failures[i]))
		case failures[i] != nil:
			return p.Cluster.Unreachable(fmt.Errorf("dry-run of deleting %s: %w", entry.Ref, failures[i]))
		case loss != "" && !p.Options.AllowDataLoss:
			plan.refuse(entry, "deleting it destroys "+loss,
				"confirm that with --allow-data-loss, or keep the object with the annotation "+manifest.KeepAnnotation)
		}
	}
	return nil
}

// stillOwned returns the objects of the inventory that exist and are the release's to delete.
func (p *Planner) stillOwned(ctx context.Context, plan *Plan, owned []manifest.Owned) ([]*changeset.Entry, error) {
	var entries []*changeset.Entry
	uids := map[*changeset.Entry]string{}
	for _, object := range owned {
		isDown := func(api schema.GroupVersion) bool { return api.Group == object.Group }
		switch versions := p.Catalog.Versions(object.GroupKind()); {
		case len(versions) > 0:
			entry := &changeset.Entry{Ref: object.Ref, Resource: versions[0], Bare: object.Bare, Action: record.Prune, Write: true}
			entries, uids[entry] = append(entries, entry), object.UID
		case slices.ContainsFunc(p.Catalog.Unavailable, isDown):
			p.unreadable(plan, &changeset.Entry{Ref: object.Ref}, fmt.Errorf("the API %s is down", object.Group))
		default:
			plan.Forgotten = append(plan.Forgotten, object.Ref)
		}
	}

	failures := p.readLive(ctx, entries)
	var candidates []*changeset.Entry
	for _, entry := range entries {
		switch err := failures[entry]; {
		case kube.IsRefusal(err):
			p.unreadable(plan, entry, err)
		case err != nil:
			return nil, p.Cluster.Unreachable(err)
		case entry.Live == nil:
			plan.Forgotten = append(plan.Forgotten, entry.Ref)
		default:
			if reason := p.reasonToKeep(entry, uids[entry]); reason != "" {
				plan.warnf("%s stays: %s", entry.Ref, reason)
				plan.Forgotten, plan.Spared = append(plan.Forgotten, entry.Ref), append(plan.Spared, entry)
			} else {
				candidates = append(candidates, entry)
			}
		}
	}
	return candidates, nil
}

func (p *Planner) reasonToKeep(entry *changeset.Entry, shippedUID string) string {
	if shippedUID != "" && shippedUID != string(entry.Live.GetUID()) {
		return "somebody has made it anew since this release shipped it"
	}
	if reason := entry.ReasonToKeep(entry.Live, p.Release); reason != "" || !entry.Bare && !entry.Is(manifest.Namespace) {
		return reason
	}
	return p.Claimant(entry.Ref)
}

func (p *Planner) unreadable(plan *Plan, entry *changeset.Entry, err error) {
	if p.Options.Prune {
		plan.refusals = append(plan.refusals, serverRefusal(entry, err))
	} else {
		plan.notChecked(fmt.Sprintf("whether %s, which has left the overlay, is still in the cluster: %s", entry.Ref, causeOf(err)))
	}
}

// dependants maps objects and kinds to a rendered object that cannot do without them.
type dependants struct {
	byRef  map[manifest.Ref]manifest.Ref
	byKind map[schema.GroupKind]manifest.Ref
}

func dependantsOf(rendered []*changeset.Entry) dependants {
	found := dependants{byRef: map[manifest.Ref]manifest.Ref{}, byKind: map[schema.GroupKind]manifest.Ref{}}
	for _, entry := range rendered {
		found.byKind[entry.Ref.GroupKind()] = entry.Ref
		needs := append(podDependencies(entry), manifest.NewRef(manifest.Namespace, "", entry.Ref.Namespace))
		if template := manifest.Template(entry.Desired); template != nil {
			for _, reference := range configref.InPod(&template.Spec) {
				if !reference.Optional {
					needs = append(needs, reference.Source(entry.Ref.Namespace))
				}
			}
			for _, volume := range template.Spec.Volumes {
				if claim := volume.PersistentVolumeClaim; claim != nil {
					needs = append(needs, manifest.NewRef(manifest.Claim, entry.Ref.Namespace, claim.ClaimName))
				}
			}
		}
		for _, ref := range needs {
			found.byRef[ref] = entry.Ref
		}
	}
	return found
}

func (d dependants) of(entry *changeset.Entry) (dependant manifest.Ref, ok bool) {
	if entry.Is(manifest.CRD) {
		dependant, ok = d.byKind[declaredKind(entry.Live)]
	} else {
		dependant, ok = d.byRef[entry.Ref]
	}
	return dependant, ok
}
