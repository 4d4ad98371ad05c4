package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Comparison says how the live objects differ from the declared ones, whoever applies them.
type Comparison struct {
	*Plan
	// Tools are the other deploy tools that manage some of the objects.
	Tools []string
	// Skipped are the declared objects that could not be compared. The plan's notes say why.
	Skipped []manifest.Ref
}

// Compare is [Planner.Make] for a caller that writes nothing, and has set [Options.CompareOnly].
// An object that the caller may not read is skipped. If that holds for all, the error is a [RefusedError].
func (p *Planner) Compare(ctx context.Context, live *Live, owned []manifest.Owned) (Comparison, error) {
	if len(live.unread) > 0 && len(live.readable) == 0 {
		return Comparison{}, &RefusedError{Refusals: live.refusals}
	}
	var (
		compared Comparison
		gaps     []string
		untraced []string
	)
	for _, entry := range live.readable {
		for _, tool := range managingTools(entry, p.Release) {
			compared.Tools = append(compared.Tools, tool.Name)
			if fields := acceptToolValues(entry, tool); len(fields) > 0 {
				gaps = append(gaps, fmt.Sprintf("%s: %s not compared, because it has a ${VAR} that Flux fills in", entry.Ref, manifest.Some(fields)))
			}
			if !entry.Is(manifest.Namespace) && lastApplied(entry) == nil && len(toolManagers(entry, p.Release)) == 0 {
				untraced = append(untraced, entry.Ref.String())
			}
		}
	}
	if len(untraced) > 0 {
		gaps = append(gaps, "whether a field that left the overlay is still live in "+manifest.Some(slices.Compact(untraced)))
	}
	compared.Tools = slices.Compact(slices.Sorted(slices.Values(compared.Tools)))
	for _, entry := range live.entries {
		if why := live.whyIncomparable(entry, slices.Contains(compared.Tools, manifest.Flux)); why != "" {
			compared.Skipped, gaps = append(compared.Skipped, entry.Ref), append(gaps, fmt.Sprintf("%s not compared, because %s", entry.Ref, why))
		}
	}

	plan, err := p.Make(ctx, live.without(compared.Skipped), owned)
	if err != nil {
		return Comparison{}, err
	}
	for _, gap := range gaps {
		plan.notChecked(gap)
	}
	for _, entry := range plan.Entries {
		isRefused := slices.ContainsFunc(plan.refusals, func(r Refusal) bool { return r.Object == entry.Ref })
		if isRefused && entry.Action == record.Update && len(toolManagers(entry, p.Release)) > 0 {
			entry.Patch = asAppliedByTool(entry, p.Release, false)
			p.estimate(entry)
		}
	}
	compared.Plan = plan
	return compared, nil
}

// whyIncomparable returns "" for an entry that can be compared.
func (l *Live) whyIncomparable(entry *changeset.Entry, besideFlux bool) string {
	switch {
	case slices.Contains(l.unread, entry.Ref):
		i := slices.IndexFunc(l.refusals, func(r Refusal) bool { return r.Object == entry.Ref })
		return (&RefusedError{Refusals: l.refusals[i:]}).Brief()
	case !besideFlux || entry.Live != nil:
		return ""
	case hasVariable(entry.Ref.Name), hasVariable(entry.Ref.Namespace):
		return "its name or namespace has a ${VAR} that Flux fills in"
	case entry.Is(manifest.Secret) && !slices.Contains(l.readable, entry) && hasVariable(fmt.Sprint(entry.Desired.Object["data"])):
		return "its data is not base64 until Flux fills in a ${VAR}"
	}
	return ""
}
