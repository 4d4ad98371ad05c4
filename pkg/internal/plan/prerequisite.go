package plan

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// prerequisites are the objects that a change has yet to create or update. A dry-run stores nothing,
// so the server wrongly refuses whatever depends on one of them.
type prerequisites struct {
	byRef map[manifest.Ref]*changeset.Entry
	crds  map[schema.GroupKind]*changeset.Entry
	// limits are the LimitRanges and quotas.
	limits []*changeset.Entry
}

func findPrerequisites(entries []*changeset.Entry) prerequisites {
	first := prerequisites{byRef: map[manifest.Ref]*changeset.Entry{}, crds: map[schema.GroupKind]*changeset.Entry{}}
	for _, entry := range entries {
		if entry.Pending() && (entry.Action == record.Create || entry.Action == record.Update) {
			first.byRef[entry.Ref] = entry
			if entry.Is(manifest.CRD) {
				first.crds[declaredKind(entry.Desired)] = entry
			}
			if entry.Is(manifest.LimitRange, manifest.Quota) {
				first.limits = append(first.limits, entry)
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
	if _, denied := missingPermission(said.err); denied {
		return nil
	}
	needs := append(p.rulesBehind(said), p.crds[entry.Ref.GroupKind()])
	if apierrors.IsNotFound(said.err) || apierrors.IsForbidden(said.err) {
		needs = append(needs, p.byRef[boundRole(entry)])
	}
	// Admission stops at the first that is missing.
	if absent := p.newOf(podDependencies(entry)); slices.ContainsFunc(absent, said.mentions) {
		needs = append(needs, absent...)
	}
	return changeset.Filter(needs, isPresent)
}

var limitRangeCause = regexp.MustCompile(`per (Container|Pod|PersistentVolumeClaim) is|must be less than or equal to \S+ limit`)

// rulesBehind returns what this change does to the rule by which admission refused an object or its Pod.
func (p prerequisites) rulesBehind(said answer) []*changeset.Entry {
	err, namespace := said.admissionErr(), said.entry.Ref.Namespace
	if err == nil {
		return nil
	}
	cause := err.Error()
	if strings.Contains(cause, "violates PodSecurity") {
		return []*changeset.Entry{p.byRef[manifest.NewRef(manifest.Namespace, "", namespace)]}
	}
	// A quota "fails" a Pod that sets no requests, which a LimitRange can supply.
	failed := strings.Contains(cause, "failed quota")
	return changeset.Filter(p.limits, func(rule *changeset.Entry) bool {
		if rule == said.entry || rule.Ref.Namespace != namespace {
			return false
		}
		if rule.Is(manifest.LimitRange) {
			return failed || limitRangeCause.MatchString(cause)
		}
		return rule.Live != nil && (failed || strings.Contains(cause, quotaExceeded))
	})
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

func (a answer) mentions(entry *changeset.Entry) bool {
	return slices.ContainsFunc([]error{a.err, a.podErr}, func(err error) bool {
		return err != nil && strings.Contains(causeOf(err), entry.Ref.Name)
	})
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
	spec := manifest.MapAt(workload.RawTemplate(cmp.Or(entry.Desired, entry.Live)), "spec")
	if spec == nil {
		return nil
	}
	return []manifest.Ref{
		manifest.NewRef(manifest.ServiceAccount, entry.Ref.Namespace, accountOf(spec)),
		manifest.NewRef(manifest.PriorityClass, "", manifest.StringAt(spec, "priorityClassName")),
		manifest.NewRef(manifest.RuntimeClass, "", manifest.StringAt(spec, "runtimeClassName")),
	}
}
