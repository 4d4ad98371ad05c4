package plan

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// The server takes a moment to take up a new schema or rule, and to give a new namespace its ServiceAccount.
const (
	settleTime     = 5 * time.Second
	settleInterval = 100 * time.Millisecond
)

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
	if lacksDefaultAccount(said.podErr) || lacksDefaultAccount(said.err) {
		return true
	}
	return slices.ContainsFunc(said.entry.Needs, func(need *changeset.Entry) bool {
		switch {
		case need.Is(manifest.CRD, manifest.Role, manifest.ClusterRole):
			return said.err != nil
		case need.Is(manifest.Namespace) && need.Live == nil:
			return false
		case need.Is(manifest.Namespace, manifest.LimitRange, manifest.Quota):
			return apierrors.IsForbidden(said.admissionErr()) || apierrors.IsInvalid(said.podErr)
		}
		return said.mentions(need)
	})
}
