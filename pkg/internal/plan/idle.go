package plan

import (
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// SetAside leaves hooks that will not run out of every plan that is made. They still count as rendered.
func (l *Live) SetAside(hooks []*changeset.Entry) {
	refs := refsOf(hooks)
	*l = *l.without(refs)
	l.idle, l.unread = append(l.idle, hooks...), slices.DeleteFunc(l.unread, func(ref manifest.Ref) bool { return slices.Contains(refs, ref) })
}

// SetAside takes out of the plan the hooks that turn out not to run.
func (p *Plan) SetAside(hooks []*changeset.Entry) {
	refs := refsOf(hooks)
	p.Idle, p.Entries, p.refusals = append(p.Idle, hooks...), entriesWithout(p.Entries, refs), refusalsWithout(p.refusals, refs)
}

func (l *Live) without(refs []manifest.Ref) *Live {
	rest := *l
	rest.entries, rest.readable, rest.refusals = entriesWithout(l.entries, refs), entriesWithout(l.readable, refs), refusalsWithout(l.refusals, refs)
	return &rest
}

func entriesWithout(entries []*changeset.Entry, refs []manifest.Ref) []*changeset.Entry {
	return changeset.Filter(entries, func(entry *changeset.Entry) bool { return !slices.Contains(refs, entry.Ref) })
}

func refusalsWithout(refusals []Refusal, refs []manifest.Ref) []Refusal {
	return slices.DeleteFunc(slices.Clone(refusals), func(refusal Refusal) bool { return slices.Contains(refs, refusal.Object) })
}

func refsOf(entries []*changeset.Entry) []manifest.Ref {
	refs := make([]manifest.Ref, len(entries))
	for i, entry := range entries {
		refs[i] = entry.Ref
	}
	return refs
}
