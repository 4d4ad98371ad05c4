package change

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/order"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/store"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// hook is an object whose annotations say when it runs, and what this run does with it.
type hook struct {
	entry *changeset.Entry
	marks order.Marks
	runs  bool
	// reason says why it runs, or why not.
	reason string
	status record.StageStatus
}

// findHooks comes before the dry-run. It sets aside the hooks that cannot run this time, and marks the others.
func findHooks(p *proposal) {
	var plain, idle []*changeset.Entry
	for _, entry := range p.rendered {
		if marks := order.MarksOf(entry.Desired); marks.Hook == "" || p.overlay.Unordered {
			plain = append(plain, entry)
		} else {
			p.hooks = append(p.hooks, &hook{entry: entry, marks: marks})
		}
	}
	if len(p.hooks) == 0 {
		return
	}
	p.isInstall = isInstall(plain, p.release.State())
	inUse := order.Needed(plain, p.rendered)
	for _, h := range p.hooks {
		h.entry.Hook, h.entry.Unowned = true, h.marks.NeverRuns()
		if h.reason = whyIdle(p, h.marks); h.reason != "" {
			idle = append(idle, h.entry)
			continue
		}
		// To delete the ServiceAccount or the Secret of a running workload would break that.
		h.runs, h.entry.Recreate = true, mayDelete(h.entry) && !slices.Contains(inUse, h.entry)
	}
	p.live.SetAside(idle)
}

func whyIdle(p *proposal, marks order.Marks) string {
	switch {
	case marks.NeverRuns():
		return "kz never runs this kind of hook"
	case p.isRollback:
		return "a rollback runs no hook"
	case p.planner.Options.CompareOnly:
		return "only a ship runs hooks"
	case marks.Timing(p.isInstall) != order.Never:
		return ""
	case p.isInstall:
		return "it is for upgrades, and the release's workloads do not exist yet"
	}
	return "it is for the install, and the release's workloads exist already"
}

// mayDelete reports whether a hook may be deleted without a flag. One that may not is updated in place.
func mayDelete(hook *changeset.Entry) bool {
	for _, version := range []*unstructured.Unstructured{hook.Desired, hook.Live} {
		if version != nil && (manifest.KeepMark(version) != "" || changeset.DataLoss(version) != "") {
			return false
		}
	}
	return true
}

// isInstall reports whether the release's workloads do not exist yet. plain are the rendered objects that are no hooks.
func isInstall(plain []*changeset.Entry, state store.State) bool {
	exists := func(entry *changeset.Entry) bool { return entry.Live != nil }
	workloads := changeset.Filter(plain, func(entry *changeset.Entry) bool {
		return workload.DeclaresPods(entry.Desired) && !entry.Is(manifest.Job)
	})
	if len(workloads) == 0 {
		// A failed install leaves its hooks' config behind, so what exists counts only if the release did not write it.
		return state.LastGood == 0 && (len(state.Owned) > 0 && state.Outcome != record.Succeeded || !slices.ContainsFunc(plain, exists))
	}
	// Workloads that get new names are still an upgrade.
	wasRenamed := func(object manifest.Owned) bool {
		isRendered := slices.ContainsFunc(plain, func(entry *changeset.Entry) bool { return entry.Ref == object.Ref })
		return object.HookDigest == "" && object.UID != "" && !isRendered && object.GroupKind() != manifest.Job &&
			slices.ContainsFunc(workloads, func(entry *changeset.Entry) bool { return entry.Is(object.GroupKind()) })
	}
	return !slices.ContainsFunc(workloads, exists) && !slices.ContainsFunc(state.Owned, wasRenamed)
}

// schedule comes after the dry-run. It settles whether the hooks run, and sorts the change into phases.
func schedule(r *run, p *proposal) {
	if candidates := changeset.Filter(p.plan.Entries, isHook); len(candidates) > 0 {
		reason := whyHooksRun(p.entries(), p.release.State())
		if reason == "" {
			p.plan.SetAside(candidates)
		}
		for _, h := range p.hooks {
			if h.runs {
				h.runs, h.reason = reason != "", cmp.Or(reason, "the ship changes nothing")
			}
		}
	}
	if p.schedule = order.Unordered(p.plan.Entries); !p.overlay.Unordered {
		p.schedule = order.Sort(p.plan.Entries, p.isInstall)
	}
	r.journal.Set(func(rec *record.Record) { rec.Phases, rec.Hooks = describePhases(p.schedule), describeHooks(p.hooks) })
	noteHooks(r, p)
}

func isHook(entry *changeset.Entry) bool  { return entry.Hook }
func isPlain(entry *changeset.Entry) bool { return !entry.Hook }

// whyHooksRun returns "" for a ship that changes nothing, after one that succeeded.
func whyHooksRun(entries []*changeset.Entry, state store.State) string {
	if differs(changeset.Filter(entries, isPlain)) {
		return "the ship changes something"
	}
	for _, entry := range changeset.Filter(entries, isHook) {
		if hookChanged(entry, state.Owned) {
			return entry.Ref.String() + " is new or has changed"
		}
	}
	if state.Outcome != record.Succeeded {
		return "the last run did not succeed"
	}
	return ""
}

func hookChanged(entry *changeset.Entry, owned []manifest.Owned) bool {
	i := slices.IndexFunc(owned, func(object manifest.Owned) bool { return object.Ref == entry.Ref })
	switch {
	// A digest leaves secret values out.
	case i < 0, entry.Live != nil && !manifest.HasSecretValuesOf(entry.Live, entry.Desired):
		return true
	// The first version of kz took another digest of a Secret with annotations.
	case owned[i].HookDigest == "" && entry.Is(manifest.Secret):
		return !manifest.SameContent(entry.Live, entry.Result)
	}
	return cmp.Or(owned[i].HookDigest, owned[i].RenderDigest) != manifest.Digest(entry.Desired)
}

func noteHooks(r *run, p *proposal) {
	var wasPlain, notUndone []string
	for _, h := range p.hooks {
		if slices.ContainsFunc(p.release.Owned(), func(object manifest.Owned) bool { return object.Ref == h.entry.Ref && object.HookDigest == "" }) {
			wasPlain = append(wasPlain, h.entry.Ref.String())
		}
		if p.isRollback && h.marks.Timing(false) != order.Never {
			notUndone = append(notUndone, h.entry.Ref.String())
		}
	}
	if len(wasPlain) > 0 {
		r.journal.Warnf(record.StageDiff, "%s: shipped as plain objects until now, and as hooks from now on; "+
			"kz deletes none that it does not run, and --no-order ships them as before", manifest.Some(wasPlain))
	}
	if len(notUndone) > 0 {
		r.journal.Warnf(record.StageDiff, "a rollback runs no hook, and does not undo what one did, such as a migration: %s", manifest.Some(notUndone))
	}
}

func describeHooks(hooks []*hook) []record.Hook {
	var described []record.Hook
	for _, h := range hooks {
		ref := h.entry.Ref
		described = append(described, record.Hook{
			Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name, Annotation: h.marks.Hook, Runs: h.runs, Reason: h.reason, Status: record.StatusSkipped,
		})
	}
	return described
}

func describePhases(s order.Schedule) []record.Phase {
	if !s.IsOrdered() {
		return nil
	}
	var described []record.Phase
	for _, phase := range slices.Concat(s.Main, s.After) {
		described = append(described, record.Phase{
			Name: phase.Name, Status: record.StatusSkipped,
			Objects: names(changeset.Filter(phase.All(), (*changeset.Entry).Pending)),
		})
	}
	return described
}

func names(entries []*changeset.Entry) []string {
	var all []string
	for _, entry := range entries {
		all = append(all, entry.Ref.String())
	}
	return all
}
