package plan

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Delete plans the removal of all that a release owns. It refuses where the release might go on running afterwards.
func (p *Planner) Delete(ctx context.Context, owned []manifest.Owned) (*Plan, error) {
	p.Options.Prune = true
	r := &removal{planner: p, plan: &Plan{}, wholeRelease: true}
	return r.plan, r.decide(ctx, owned)
}

// planRemovals plans the pruning of what has left the overlay.
func (p *Planner) planRemovals(ctx context.Context, plan *Plan, owned []manifest.Owned) error {
	return (&removal{planner: p, plan: plan}).decide(ctx, owned)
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
	for _, entry := range slices.Concat(p.Entries, p.Idle) {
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

// removal sorts objects of the inventory into those that go, those that stay listed, and those that are forgotten.
type removal struct {
	planner      *Planner
	plan         *Plan
	wholeRelease bool

	// candidates may be deleted, unless an object that stays needs them.
	candidates []*changeset.Entry
	// postponed stay in the cluster and in the inventory, for a later run to judge.
	postponed []*changeset.Entry
	// claimed stay because of a keep mark, or another release or tool.
	claimed []*changeset.Entry
	// unrecognised have the name of an object that the release shipped, and nothing shows that they are that object.
	unrecognised []*changeset.Entry
}

func (r *removal) decide(ctx context.Context, owned []manifest.Owned) error {
	if err := r.read(ctx, owned); err != nil {
		return err
	}
	for _, entry := range r.unrecognised {
		// A restore from a backup without managed fields makes a whole release look like this.
		if r.wholeRelease && (mayRun(entry) || len(r.candidates) == 0) {
			r.plan.refuse(entry, "kz cannot tell whether it is still this release's, as after a restore from a backup",
				"if it is, ship once and then delete; if it is not, annotate it "+manifest.KeepAnnotation)
		}
	}
	if err := r.keepWhatIsNeeded(ctx); err != nil {
		return err
	}
	if options := r.planner.Options; options.Prune && !options.CompareOnly {
		return r.dryRun(ctx)
	}
	for _, entry := range r.candidates {
		r.plan.warnf("%s has left the overlay and is still in the cluster; delete it with --prune", entry.Ref)
	}
	return nil
}

// mayRun reports whether an object has Pods, or may have an operator that runs something for it.
func mayRun(entry *changeset.Entry) bool {
	return workload.RawTemplate(entry.Live) != nil || manifest.IsCustom(entry.Ref.GroupKind())
}

// read fetches the objects of the inventory, and classifies those that exist.
func (r *removal) read(ctx context.Context, owned []manifest.Owned) error {
	p := r.planner
	var entries []*changeset.Entry
	shipped := map[*changeset.Entry]manifest.Owned{}
	for _, object := range owned {
		entry := &changeset.Entry{Ref: object.Ref, Generated: object.Generated, Bare: object.Bare, Action: record.Prune, Write: true}
		isDown := func(api schema.GroupVersion) bool { return api.Group == object.Group }
		switch versions := p.Catalog.Versions(object.GroupKind()); {
		case len(versions) > 0:
			entry.Resource = versions[0]
			entries, shipped[entry] = append(entries, entry), object
		case slices.ContainsFunc(p.Catalog.Unavailable, isDown):
			r.unreadable(entry, fmt.Errorf("the API %s is down", object.Group))
		default:
			r.plan.Forgotten = append(r.plan.Forgotten, object.Ref)
		}
	}

	failures := p.readLive(ctx, entries)
	for _, entry := range entries {
		switch err := failures[entry]; {
		case kube.IsRefusal(err):
			r.unreadable(entry, err)
		case err != nil:
			return p.Cluster.Unreachable(err)
		case entry.Live == nil:
			r.plan.Forgotten = append(r.plan.Forgotten, entry.Ref)
		default:
			r.classify(entry, shipped[entry])
		}
	}
	return nil
}

func (r *removal) classify(entry *changeset.Entry, shipped manifest.Owned) {
	p := r.planner
	if reason := (changeset.Deleter{Releases: []string{p.Release}}).ReasonToKeep(entry.Live); reason != "" {
		r.claimed = append(r.claimed, entry)
		r.plan.orphan(entry, reason)
		return
	}
	if reason := notShipped(entry.Live, shipped, p.Release); reason != "" {
		if shipped.LiveDigest != "" && (mayRun(entry) || isRecreated(entry.Live, shipped)) {
			r.unrecognised = append(r.unrecognised, entry)
		}
		r.plan.orphan(entry, reason)
		return
	}
	reason, err := p.Claimant(entry)
	switch {
	case err != nil:
		r.postponed = append(r.postponed, entry)
		r.cannotDecide(entry, fmt.Sprintf("whether another release needs %s: %v", entry.Ref, err))
	case reason != "":
		r.claimed = append(r.claimed, entry)
		r.plan.orphan(entry, reason)
	case p.KeepReason != nil && p.KeepReason(entry) != "":
		r.postponed = append(r.postponed, entry)
		r.plan.warnf("%s stays: %s", entry.Ref, p.KeepReason(entry))
	default:
		r.candidates = append(r.candidates, entry)
	}
}

const reasonNotManaged = "this release does not manage it"

// notShipped says why a live object is not the one that the release shipped, or returns "" if it is.
func notShipped(live *unstructured.Unstructured, shipped manifest.Owned, release string) string {
	switch {
	// The field manager outlasts a restore from a backup, which changes the UID.
	case slices.Contains(manifest.Releases(live), release):
		return ""
	case isRecreated(live, shipped):
		return "somebody has recreated it since this release shipped it"
	// An edit takes fields from the release, and can take all of them. It does not take the object.
	case shipped.Bare, shipped.LiveDigest != "" && shipped.LiveDigest != manifest.Digest(live):
		return ""
	// A digest leaves secret values out, and so cannot show that edit.
	case shipped.LiveDigest != "" && manifest.HoldsSecrets(live):
		return ""
	// Another release that generated the same content has been its manager, and has let go of it since.
	case shipped.Generated && shipped.LiveDigest != "" && len(live.GetManagedFields()) == 0:
		return ""
	}
	return reasonNotManaged // The release never wrote it: the run failed first, or had no right to.
}

func isRecreated(live *unstructured.Unstructured, shipped manifest.Owned) bool {
	return shipped.UID != "" && shipped.UID != string(live.GetUID())
}

// keepWhatIsNeeded takes out of the candidates what an object that stays needs, or would be deleted with.
func (r *removal) keepWhatIsNeeded(ctx context.Context) error {
	owners := r.planner.ownerReader(ctx)
	listed, err := findDependants(slices.Concat(r.plan.Entries, r.postponed), r.candidates, owners)
	if err != nil {
		return err
	}
	r.candidates = changeset.Filter(r.candidates, func(entry *changeset.Entry) bool {
		switch by, needed := listed[entry]; {
		case !needed:
			return true
		case by.unreadOwner != nil:
			r.cannotDecide(entry, by.doubt(entry.Ref))
		case !r.wholeRelease: // Otherwise a postponed object needs it, which is a refusal already.
			r.plan.warnf("%s has left the overlay, and stays because %s", entry.Ref, by.reason())
		}
		return false
	})

	// An object that an operator has recreated is meant to go with its owner. So only the claimed hold their owners back.
	orphaned := changeset.Filter(r.plan.Orphaned, func(entry *changeset.Entry) bool {
		return slices.Contains(r.claimed, entry) || len(entry.Live.GetOwnerReferences()) == 0
	})
	unlisted, err := findDependants(orphaned, r.candidates, owners)
	r.candidates = changeset.Filter(r.candidates, func(entry *changeset.Entry) bool {
		switch by, needed := unlisted[entry]; {
		case !needed:
			return true
		case by.unreadOwner != nil:
			r.cannotDecide(entry, by.doubt(entry.Ref))
		case !by.cascades || !mayRun(entry):
			r.plan.orphan(entry, by.String()+" stays, and needs it")
		case r.wholeRelease:
			r.plan.refuse(entry, by.reason(), by.remedy())
		default:
			r.plan.warnf("%s has left the overlay, and stays because %s", entry.Ref, by.reason())
		}
		return false
	})
	return err
}

// dryRun asks the server about deleting each candidate, and plans the removals.
func (r *removal) dryRun(ctx context.Context) error {
	p, plan := r.planner, r.plan
	failures := kube.EachError(r.candidates, func(_ int, entry *changeset.Entry) error { return p.dryRunDelete(ctx, entry) })
	for i, entry := range r.candidates {
		_, forbidden := missingPermission(failures[i])
		switch loss := changeset.DataLoss(entry.Live); {
		// An overlay may hold a Namespace or quota that only an administrator writes.
		case forbidden && !entry.Bare && !mayRun(entry) && len(manifest.Releases(entry.Live)) == 0:
			plan.orphan(entry, reasonNotManaged)
			continue
		case kube.IsRefusal(failures[i]):
			plan.refusals = append(plan.refusals, serverRefusal(entry, failures[i]))
		case failures[i] != nil:
			return p.Cluster.Unreachable(fmt.Errorf("dry-run of deleting %s: %w", entry.Ref, failures[i]))
		case loss != "" && !p.Options.AllowDataLoss:
			plan.refuse(entry, "deleting it destroys "+loss,
				"confirm that with --allow-data-loss, or keep the object with the annotation "+manifest.KeepAnnotation)
		}
		plan.Removals = append(plan.Removals, entry)
	}
	return nil
}

// orphan lets go of an object, and leaves it in the cluster.
func (p *Plan) orphan(entry *changeset.Entry, reason string) {
	p.warnf("%s stays: %s", entry.Ref, reason)
	p.Forgotten, p.Orphaned = append(p.Forgotten, entry.Ref), append(p.Orphaned, entry)
}

// cannotDecide reports an object that stays in the inventory because a question about it has no answer.
func (r *removal) cannotDecide(entry *changeset.Entry, question string) {
	r.plan.notChecked(question + "; it stays for now")
	if r.wholeRelease {
		r.plan.refuse(entry, "kz cannot tell "+question, "fix that and delete again, or keep the object with the annotation "+manifest.KeepAnnotation)
	}
}

func (r *removal) unreadable(entry *changeset.Entry, err error) {
	if r.planner.Options.Prune {
		r.plan.refusals = append(r.plan.refusals, serverRefusal(entry, err))
	} else {
		r.plan.notChecked(fmt.Sprintf("whether %s, which has left the overlay, is still in the cluster: %s", entry.Ref, causeOf(err)))
	}
}
