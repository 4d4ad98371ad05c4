package plan

import (
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// evaluate turns the server's responses into actions and refusals.
func (p *Planner) evaluate(plan *Plan, responses []response) error {
	for _, resp := range responses {
		for _, err := range []error{resp.err, resp.podErr} {
			if err != nil && !kube.IsRefusal(err) {
				return p.Cluster.Unreachable(fmt.Errorf("dry-run of %s: %w", resp.entry.Ref, err))
			}
		}
		p.setAction(resp)
	}
	// Only now is it known which objects this change updates.
	pending := findPrerequisites(plan.Entries)
	for _, resp := range responses {
		if resp.deferred {
			continue
		}
		entry := resp.entry
		first, inApply := pending.neededBy(resp)
		switch entry.Needs = first; {
		case len(first) > 0:
		case len(inApply) > 0 && entry.Action != record.Replace:
			plan.notChecked(fmt.Sprintf("whether the server will accept %s once %s is written; for now it says: %s",
				entry.Ref, manifest.Some(changeset.Names(inApply)), causeOf(resp.admissionErr())))
		default:
			p.checkResponse(plan, resp)
		}
		plan.refuseConflicts(entry, resp.conflicts)
		plan.noteKept(entry, resp.kept)
		if resp.lastErr != nil && !p.isOnlyManager(entry) {
			plan.notChecked(fmt.Sprintf("whether a field that left the overlay, and that somebody else has changed, is still live: %v", resp.lastErr))
		}
	}
	return nil
}

func (p *Planner) setAction(resp response) {
	entry := resp.entry
	switch {
	case resp.replaces():
		if spec := manifest.MapAt(entry.Desired.Object, "spec"); entry.Autoscaled && spec != nil {
			spec["replicas"] = manifest.MapAt(entry.Live.Object, "spec")["replicas"] // The new object would start with one.
		}
		p.estimateReplacement(entry)
		entry.Action, entry.Immutable, entry.Patch = record.Replace, resp.immutable, nil
		if resp.repeatsKey {
			entry.Patch = &changeset.Patch{}
		}
	case resp.result == nil:
		p.estimate(entry)
		// kubectl apply sends nothing for an object that is as declared, so it needs no right to write it.
		if entry.Action == record.Unchanged && apierrors.IsForbidden(resp.err) {
			entry.Write, entry.Patch, entry.Bare = false, nil, false
		}
	case entry.Live == nil:
		entry.Result = resp.result
	case p.Options.CompareOnly && isRespelled(entry, manifest.Content(resp.result), manifest.Content(entry.Live)):
		entry.Action, entry.Result, entry.Write = record.Unchanged, entry.Live, false
	case !manifest.SameContent(entry.Live, resp.result):
		entry.Action, entry.Write, entry.Result = record.Update, true, resp.result
	default:
		before := changeset.AppliedBy(entry.Live.GetManagedFields(), p.manager())
		entry.Action, entry.Result = record.Unchanged, entry.Live
		entry.Write = p.handover(entry) != nil || len(entry.PrunedAutoscalers) > 0 ||
			!before.Equals(changeset.AppliedBy(resp.result.GetManagedFields(), p.manager()))
	}
}

func (p *Planner) checkResponse(plan *Plan, resp response) {
	entry := resp.entry
	if resp.err != nil && entry.Write {
		plan.refusals = append(plan.refusals, serverRefusal(entry, resp.err))
		return
	}
	if entry.Action == record.Replace && !entry.Recreate {
		p.checkReplacement(plan, entry)
	}
	if resp.podErr != nil {
		plan.checkPod(entry, resp.podErr)
	}
}

func (p *Planner) checkReplacement(plan *Plan, entry *changeset.Entry) {
	cause := strings.Join(entry.Immutable, ", ") + " cannot be changed in place"
	keep := manifest.KeepMark(entry.Live)
	switch loss := changeset.DataLoss(entry.Live); {
	case loss != "" && (!p.mayReplace(entry) || !p.Options.AllowDataLoss):
		plan.refuse(entry, cause+", and deleting the object destroys "+loss,
			"undo the change, or recreate it with --replace --allow-data-loss")
	case !p.mayReplace(entry):
		plan.refuse(entry, cause, "undo the change, or delete the object and recreate it with --replace")
	case keep != "":
		plan.refuse(entry, cause+", and the object has "+keep, "undo the change, or remove that mark")
	}
}
