package plan

import (
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// SetAside leaves hooks that will not run out of every plan that is made. They still count as rendered.
func (l *Live) SetAside(hooks []*changeset.Entry) {
	l.idle = append(l.idle, hooks...)
	l.entries, l.readable = without(l.entries, hooks), without(l.readable, hooks)
	l.refusals = withoutRefusalsOf(l.refusals, hooks)
	l.unread = slices.DeleteFunc(l.unread, func(ref manifest.Ref) bool { return hasRef(hooks, ref) })
}

// SetAside takes out of the plan the hooks that turn out not to run.
func (p *Plan) SetAside(hooks []*changeset.Entry) {
	p.Idle, p.Entries, p.refusals = append(p.Idle, hooks...), without(p.Entries, hooks), withoutRefusalsOf(p.refusals, hooks)
}

func without(entries, hooks []*changeset.Entry) []*changeset.Entry {
	return changeset.Filter(entries, func(entry *changeset.Entry) bool { return !slices.Contains(hooks, entry) })
}

func withoutRefusalsOf(refusals []Refusal, hooks []*changeset.Entry) []Refusal {
	return slices.DeleteFunc(slices.Clone(refusals), func(refusal Refusal) bool { return hasRef(hooks, refusal.Object) })
}

func hasRef(entries []*changeset.Entry, ref manifest.Ref) bool {
	return slices.ContainsFunc(entries, func(entry *changeset.Entry) bool { return entry.Ref == ref })
}
