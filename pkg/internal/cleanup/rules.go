package cleanup

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// facts is all that the rules go by. Each rule returns its reason to keep a member, or "" if it has none.
type facts struct {
	options   Options
	now       time.Time
	releases  ledger
	referrers map[manifest.Ref][]referrer
	// inUse holds, by family, the newest member that is in use.
	inUse map[manifest.Ref]*member
	// unseen holds, by kind, the resources that could name such an object and could not be listed.
	unseen map[string][]string
}

func newFacts(options Options, now time.Time, members []*member, refs *references, gaps []gap) *facts {
	f := &facts{
		options: options, now: now, releases: newLedger(options), referrers: refs.resolve(options.KeepRevisions, options.Leaving),
		inUse: map[manifest.Ref]*member{}, unseen: map[string][]string{},
	}
	for _, m := range members {
		used := slices.ContainsFunc(f.referrers[m.Ref], referrer.uses)
		if other := f.inUse[m.family]; used && (other == nil || m.created.After(other.created)) {
			f.inUse[m.family] = m
		}
	}
	for _, kind := range options.kinds() {
		f.unseen[kind.Kind] = hiding(gaps, kind)
	}
	return f
}

// decide asks the rules, the most telling first.
func (f *facts) decide(m *member) (record.CleanupAction, string) {
	for _, rule := range []func(*member) string{
		f.referenced, f.rendered, f.notGenerated, f.somebodyElses, f.notSuperseded, f.tooYoung, f.perhapsReferenced, f.notRestorable,
	} {
		if reason := rule(m); reason != "" {
			return record.Kept, reason
		}
	}
	reason := f.supersession(m)
	if waived := f.referrers[m.Ref]; len(waived) > 0 {
		reason += fmt.Sprintf("; %s names it, but is past --keep-revisions", waived[0].Ref)
	}
	return record.ToDelete, reason
}

func (f *facts) referenced(m *member) string {
	counted := slices.DeleteFunc(slices.Clone(f.referrers[m.Ref]), func(r referrer) bool { return r.role == waivedRevision })
	if len(counted) == 0 {
		return ""
	}
	first := counted[0]
	name := first.String()
	if first.Namespace != "" && first.Namespace != m.Namespace {
		name += " in namespace " + first.Namespace
	}
	if len(counted) > 1 {
		name += fmt.Sprintf(" and %d more", len(counted)-1)
	}
	switch {
	case first.uses():
		return "used by " + name
	case first.role == oldRevision:
		return "needed to roll back to " + name
	}
	return "named by " + name
}

func (f *facts) rendered(m *member) string {
	if release, ok := f.releases.find(m.Ref, func(h holding) bool { return h.Rendered }); ok {
		return "rendered by release " + release
	}
	return ""
}

func (*facts) notGenerated(m *member) string {
	if m.origin == handMade {
		return "its suffix is not the hash of its content: made by hand, or edited since"
	}
	return ""
}

func (f *facts) somebodyElses(m *member) string {
	if m.claim != "" {
		return m.claim
	}
	known := f.releases.releases[m.family]
	for _, release := range slices.Concat(m.appliedBy, known) {
		switch {
		case slices.Contains(f.options.Busy, release):
			return fmt.Sprintf("release %s is being changed now, and may be about to use it", release)
		case !slices.Contains(known, release):
			return fmt.Sprintf("applied by release %s, which may still render it; gc -A reads the records of every release", release)
		}
	}
	return ""
}

func (f *facts) notSuperseded(m *member) string {
	if f.supersession(m) == "" {
		return "none of its family is in use, so a program may read it through the API; --unused deletes it"
	}
	return ""
}

// supersession says why a member's time is over, or returns "" if nothing shows that it is.
func (f *facts) supersession(m *member) string {
	if successor, ok := f.releases.rendered[m.family]; ok && successor != m.Ref {
		return "superseded by " + successor.Name
	}
	if successor := f.inUse[m.family]; successor != nil && successor.Ref != m.Ref {
		return "superseded by " + successor.Name
	}
	if release, ok := f.releases.find(m.Ref, func(h holding) bool { return h.Generated && !h.Rendered }); ok {
		return fmt.Sprintf("release %s no longer renders it", release)
	}
	if f.options.Unused {
		return "none of its family is in use"
	}
	return ""
}

func (f *facts) tooYoung(m *member) string {
	if age := max(0, f.now.Sub(m.created)); age < f.options.MinAge {
		return fmt.Sprintf("only %s old, and --min-age is %s", duration.HumanDuration(age), f.options.MinAge)
	}
	return ""
}

func (f *facts) perhapsReferenced(m *member) string {
	if unseen := f.unseen[m.Kind]; len(unseen) > 0 && !f.options.IgnoreUnseen {
		return fmt.Sprintf("cannot list %s, which may name it; gc --ignore-unseen deletes it anyway", manifest.List(unseen, 1))
	}
	return ""
}

func (f *facts) notRestorable(m *member) string {
	if m.secret && !f.options.Secrets {
		return "it may hold secret values, so no record can restore it; gc --secrets deletes it"
	}
	if m.origin == generated && m.GroupKind() == manifest.ConfigMap && m.content == nil && !m.secret {
		return fmt.Sprintf("one record holds only %d MiB of deleted content; run gc again", maxContent>>20)
	}
	return ""
}
