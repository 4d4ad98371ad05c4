package plan

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

const retryInterval = 100 * time.Millisecond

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

// CanResume reports whether some deferred entry has all its prerequisites by now.
func (p *Plan) CanResume() bool { return slices.ContainsFunc(p.Deferred(), hasPrerequisites) }

func hasPrerequisites(entry *changeset.Entry) bool {
	return !slices.ContainsFunc(entry.Needs, (*changeset.Entry).Pending)
}

// Unchecked says what a preview leaves unchecked, or returns "".
func (p *Plan) Unchecked() string {
	deferred := p.Deferred()
	if len(deferred) == 0 {
		return ""
	}
	return fmt.Sprintf("%s, which the server can check only after %s is written; ship does that first",
		manifest.Count(len(deferred), "object"), manifest.Some(changeset.Names(p.Prerequisites())))
}

// Resume dry-runs the entries whose prerequisites have now been written. That may bring new prerequisites to light.
// The timeout bounds the wait for an operator, or for a new kind to be served.
func (p *Planner) Resume(ctx context.Context, plan *Plan, timeout time.Duration) error {
	ready := changeset.Filter(plan.Deferred(), hasPrerequisites)
	start := time.Now()
	responses := make([]response, len(ready))
	kube.Each(ready, func(i int, entry *changeset.Entry) {
		for pause := retryInterval; ; pause = min(pause+pause/2, time.Second) {
			responses[i] = p.retryDryRun(ctx, entry)
			if time.Since(start) >= delayFor(responses[i], timeout) || kube.Sleep(ctx, pause) != nil {
				return
			}
		}
	})
	for _, entry := range ready {
		entry.Prerequisites = append(entry.Prerequisites, entry.Needs...)
	}
	return p.evaluate(plan, responses)
}

func (p *Planner) retryDryRun(ctx context.Context, entry *changeset.Entry) response {
	// The object was read in another version, as its CRD did not have this one yet.
	if entry.Live != nil && entry.Live.GetAPIVersion() != entry.Desired.GetAPIVersion() {
		converted, err := p.Cluster.Get(ctx, entry.Resource, entry.Ref.Namespace, entry.Ref.Name)
		if err != nil {
			return response{entry: entry, err: err}
		}
		if converted != nil && converted.GetResourceVersion() == entry.Live.GetResourceVersion() {
			entry.Live = converted
		}
	}
	return p.dryRun(ctx, entry)
}

// delayFor returns how long an answer may only mean that the prerequisites have not taken effect yet.
func delayFor(resp response, timeout time.Duration) time.Duration {
	refusal, needs := resp.admissionErr(), resp.entry.Needs
	if refusal == nil {
		return 0
	}
	// A new Namespace has no earlier rules to forget. It only takes a moment to get its ServiceAccount.
	cures := changeset.Filter(resp.cures(needs), func(cure *changeset.Entry) bool { return !cure.Is(manifest.Namespace) || cure.Live != nil })
	if len(cures) == 0 && !lacksDefaultAccount(refusal) {
		return 0
	}
	return changeset.CureDelay(refusal, cures, timeout)
}
