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

// judge turns the server's answers into actions and refusals.
func (p *Planner) judge(plan *Plan, answers []answer) error {
	for _, said := range answers {
		for _, err := range []error{said.err, said.podErr} {
			if err != nil && !kube.IsRefusal(err) {
				return p.Cluster.Unreachable(fmt.Errorf("dry-run of %s: %w", said.entry.Ref, err))
			}
		}
		p.settleAction(said)
	}
	// Only now is it known which roles and CRDs this change updates.
	first := findPrerequisites(plan.Entries)
	for _, said := range answers {
		if said.homeless {
			continue
		}
		said.entry.Needs = first.neededBy(said)
		if len(said.entry.Needs) == 0 {
			p.judgeAnswer(plan, said)
		}
		if said.result != nil && !p.Options.ForceConflicts {
			plan.refusals = append(plan.refusals, conflicts(said.entry, p.manager())...)
		}
	}
	return nil
}

func (p *Planner) settleAction(said answer) {
	entry := said.entry
	switch {
	case len(said.immutable) > 0:
		if spec := manifest.MapAt(entry.Desired.Object, "spec"); entry.Autoscaled && spec != nil {
			spec["replicas"] = manifest.MapAt(entry.Live.Object, "spec")["replicas"] // The new object would start with one.
		}
		p.estimate(entry)
		entry.Action, entry.Immutable = record.Replace, said.immutable
	case said.result == nil:
		p.estimate(entry)
		// kubectl apply sends nothing for an object that is as declared, so it needs no right to write it.
		if entry.Action == record.Unchanged && apierrors.IsForbidden(said.err) {
			entry.Write, entry.Handover, entry.Bare = false, nil, false
		}
	case entry.Live == nil:
		entry.Result = said.result
	case !sameContent(entry.Live, said.result):
		entry.Action, entry.Write, entry.Result = record.Update, true, said.result
	default:
		before := changeset.AppliedBy(entry.Live.GetManagedFields(), p.manager())
		entry.Action, entry.Result = record.Unchanged, entry.Live
		entry.Write = entry.Handover != nil || !before.Equals(changeset.AppliedBy(said.result.GetManagedFields(), p.manager()))
	}
}

func (p *Planner) judgeAnswer(plan *Plan, said answer) {
	entry := said.entry
	if said.err != nil && entry.Write {
		plan.refusals = append(plan.refusals, serverRefusal(entry, said.err))
		return
	}
	if entry.Action == record.Replace {
		p.judgeReplacement(plan, entry)
	}
	if said.podErr != nil {
		plan.judgePod(entry, said.podErr)
	}
}

func (p *Planner) judgeReplacement(plan *Plan, entry *changeset.Entry) {
	cause := strings.Join(entry.Immutable, ", ") + " cannot be changed in place"
	keep := manifest.KeepMark(entry.Live)
	switch loss := changeset.DataLoss(entry.Live); {
	case loss != "" && (!p.Options.Replace || !p.Options.AllowDataLoss):
		plan.refuse(entry, cause+", and deleting the object destroys "+loss,
			"undo the change, or make it anew with --replace --allow-data-loss")
	case !p.Options.Replace:
		plan.refuse(entry, cause, "undo the change, or delete the object and make it anew with --replace")
	case keep != "":
		plan.refuse(entry, cause+", and the object has "+keep, "undo the change, or remove that mark")
	}
}
