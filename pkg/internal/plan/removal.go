package plan

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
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

// noteRetiredSecrets reports the Secrets whose generator has left the overlay, as ship cleans up only ConfigMaps.
func (p *Plan) noteRetiredSecrets(owned []manifest.Owned) {
	current := map[manifest.Ref]bool{}
	for _, entry := range p.Entries {
		if entry.Is(manifest.Secret) {
			current[entry.Ref.Family()] = true
		}
	}
	for _, object := range owned {
		if object.Generated && object.Rendered && object.GroupKind() == manifest.Secret && !current[object.Family()] {
			p.warnf("%s has left the overlay; 'kubectl kz gc --secrets' deletes it once nothing needs it", object.Ref)
		}
	}
}

func (p *Planner) planRemovals(ctx context.Context, plan *Plan, owned []manifest.Owned) error {
	candidates, err := p.stillOwned(ctx, plan, owned)
	if err != nil || len(candidates) == 0 {
		return err
	}
	candidates = slices.DeleteFunc(candidates, func(entry *changeset.Entry) bool {
		if p.Spare == nil || p.Spare(entry) == "" {
			return false
		}
		plan.warnf("%s stays: %s", entry.Ref, p.Spare(entry))
		return true
	})
	ofRendered, ofSpared := dependantsOf(plan.Entries), dependantsOf(plan.Spared)
	for _, entry := range candidates {
		rendered, neededByRendered := ofRendered.of(entry)
		spared, neededBySpared := ofSpared.of(entry)
		switch {
		case neededByRendered:
			plan.warnf("%s has left the overlay, and stays because %s needs it", entry.Ref, rendered)
		case neededBySpared:
			plan.spare(entry, spared.String()+" stays, and needs it")
		case !p.Options.Prune || p.Options.CompareOnly:
			plan.warnf("%s has left the overlay and is still in the cluster; delete it with --prune", entry.Ref)
		default:
			plan.Removals = append(plan.Removals, entry)
		}
	}
	return p.dryRunRemovals(ctx, plan)
}

// spare lets go of an object, and leaves it in the cluster.
func (p *Plan) spare(entry *changeset.Entry, reason string) {
	p.warnf("%s stays: %s", entry.Ref, reason)
	p.Forgotten, p.Spared = append(p.Forgotten, entry.Ref), append(p.Spared, entry)
}

func (p *Planner) dryRunRemovals(ctx context.Context, plan *Plan) error {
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
				plan.spare(entry, reason)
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
	if reason := entry.ReasonToKeep(entry.Live, p.Release); reason != "" {
		return reason
	}
	return p.Claimant(entry)
}

func (p *Planner) unreadable(plan *Plan, entry *changeset.Entry, err error) {
	if p.Options.Prune {
		plan.refusals = append(plan.refusals, serverRefusal(entry, err))
	} else {
		plan.notChecked(fmt.Sprintf("whether %s, which has left the overlay, is still in the cluster: %s", entry.Ref, causeOf(err)))
	}
}
