package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// The server takes a moment to serve a new schema, and to give a new namespace its ServiceAccount.
const (
	settleTime     = 5 * time.Second
	settleInterval = 100 * time.Millisecond
)

// prerequisites are the objects that a change has yet to create or update. A dry-run stores nothing,
// so the server wrongly refuses whatever depends on one of them.
type prerequisites struct {
	byRef map[manifest.Ref]*changeset.Entry
	crds  map[schema.GroupKind]*changeset.Entry
}

func findPrerequisites(entries []*changeset.Entry) prerequisites {
	first := prerequisites{byRef: map[manifest.Ref]*changeset.Entry{}, crds: map[schema.GroupKind]*changeset.Entry{}}
	for _, entry := range entries {
		if entry.Pending() && (entry.Action == record.Create || entry.Action == record.Update) {
			first.byRef[entry.Ref] = entry
			if entry.Is(manifest.CRD) {
				first.crds[declaredKind(entry.Desired)] = entry
			}
		}
	}
	return first
}

// missingHome returns the new Namespace and CRD without which the server cannot even look at an entry.
func (p prerequisites) missingHome(entry *changeset.Entry) []*changeset.Entry {
	homes := []*changeset.Entry{p.byRef[manifest.NewRef(manifest.Namespace, "", entry.Ref.Namespace)], p.crds[entry.Ref.GroupKind()]}
	return changeset.Filter(homes, func(home *changeset.Entry) bool { return home != nil && home.Live == nil })
}

// neededBy returns the prerequisites that could change an answer.
func (p prerequisites) neededBy(said answer) []*changeset.Entry {
	entry := said.entry
	needs := []*changeset.Entry{p.crds[entry.Ref.GroupKind()]}
	if _, denied := missingPermission(said.err); denied {
		return nil
	}
	if apierrors.IsNotFound(said.err) || apierrors.IsForbidden(said.err) {
		needs = append(needs, p.byRef[boundRole(entry)])
	}
	for _, ref := range podDependencies(entry) {
		if need := p.byRef[ref]; need != nil && need.Live == nil && (mentions(said.err, ref) || mentions(said.podErr, ref)) {
			return append(p.newOf(podDependencies(entry)), changeset.Filter(needs, isPresent)...)
		}
	}
	return changeset.Filter(needs, isPresent)
}

func (p prerequisites) newOf(refs []manifest.Ref) []*changeset.Entry {
	var entries []*changeset.Entry
	for _, ref := range refs {
		if entry := p.byRef[ref]; entry != nil && entry.Live == nil {
			entries = append(entries, entry)
		}
	}
	return entries
}

func isPresent(entry *changeset.Entry) bool { return entry != nil }

func mentions(err error, ref manifest.Ref) bool {
	return err != nil && strings.Contains(causeOf(err), ref.Name)
}

func boundRole(binding *changeset.Entry) manifest.Ref {
	if !binding.Is(manifest.RoleBinding, manifest.ClusterRoleBinding) {
		return manifest.Ref{}
	}
	name := manifest.StringAt(binding.Desired.Object, "roleRef", "name")
	if manifest.StringAt(binding.Desired.Object, "roleRef", "kind") == manifest.Role.Kind {
		return manifest.NewRef(manifest.Role, binding.Ref.Namespace, name)
	}
	return manifest.NewRef(manifest.ClusterRole, "", name)
}

// podDependencies returns the objects that admission looks up for a workload's Pod.
func podDependencies(entry *changeset.Entry) []manifest.Ref {
	spec := manifest.MapAt(manifest.RawTemplate(entry.Desired), "spec")
	if spec == nil {
		return nil
	}
	account := cmp.Or(manifest.StringAt(spec, "serviceAccountName"), manifest.StringAt(spec, "serviceAccount"))
	return []manifest.Ref{
		manifest.NewRef(manifest.ServiceAccount, entry.Ref.Namespace, account),
		manifest.NewRef(manifest.PriorityClass, "", manifest.StringAt(spec, "priorityClassName")),
		manifest.NewRef(manifest.RuntimeClass, "", manifest.StringAt(spec, "runtimeClassName")),
	}
}

// Deferred returns the entries that the server can judge only after others have been written.
func (p *Plan) Deferred() []*changeset.Entry {
	return changeset.Filter(p.Entries, func(entry *changeset.Entry) bool { return !entry.Applied && len(entry.Needs) > 0 })
}

// Prerequisites returns the entries to write before [Planner.Resume]. They need no others themselves.
func (p *Plan) Prerequisites() []*changeset.Entry {
	needed := map[*changeset.Entry]bool{}
	for _, entry := range p.Deferred() {
		for _, need := range entry.Needs {
			needed[need] = true
		}
	}
	return changeset.Filter(p.Entries, func(entry *changeset.Entry) bool {
		return needed[entry] && entry.Pending() && len(entry.Needs) == 0
	})
}

// Unjudged says what a preview leaves unchecked, or returns "".
func (p *Plan) Unjudged() string {
	deferred := p.Deferred()
	if len(deferred) == 0 {
		return ""
	}
	var names []string
	for _, entry := range p.Prerequisites() {
		names = append(names, entry.Ref.String())
	}
	return fmt.Sprintf("%s, which the server can judge only once %s is written; ship does that first",
		manifest.Count(len(deferred), "object"), manifest.Some(names))
}

// Resume dry-runs the entries whose prerequisites have now been written. That may bring new prerequisites to light.
func (p *Planner) Resume(ctx context.Context, plan *Plan) error {
	ready := changeset.Filter(plan.Deferred(), func(entry *changeset.Entry) bool {
		return !slices.ContainsFunc(entry.Needs, (*changeset.Entry).Pending)
	})
	deadline := time.Now().Add(settleTime)
	answers := make([]answer, len(ready))
	kube.Each(ready, func(i int, entry *changeset.Entry) {
		answers[i] = p.askAbout(ctx, entry)
		for isUnsettled(answers[i]) && time.Now().Before(deadline) && kube.Sleep(ctx, settleInterval) == nil {
			answers[i] = p.askAbout(ctx, entry)
		}
	})
	return p.judge(plan, answers)
}

// isUnsettled reports whether a refusal may only mean that the server has not caught up with a prerequisite.
func isUnsettled(said answer) bool {
	return lacksDefaultAccount(said.podErr) || lacksDefaultAccount(said.err) ||
		slices.ContainsFunc(said.entry.Needs, func(need *changeset.Entry) bool {
			return said.err != nil && need.Is(manifest.CRD, manifest.Role, manifest.ClusterRole) ||
				!need.Is(manifest.Namespace) && (mentions(said.err, need.Ref) || mentions(said.podErr, need.Ref))
		})
}
