package effective

import (
	"fmt"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// gap is one thing that kz could not check, in however many Pods.
type gap struct {
	cause, next     string
	workloads, keys []string
	// unknown is false while the API has settled every value.
	unknown bool
}

const notReloaded = "a current file does not prove that the app has reloaded it"

// notes says what was not checked, once for each cause.
func notes(pods []*podCheck) []record.Note {
	var gaps []*gap
	for _, pod := range pods {
		for _, container := range pod.containers {
			for _, f := range container.findings() {
				cause, next := gapOf(f, container)
				if cause == "" {
					continue
				}
				i := slices.IndexFunc(gaps, func(g *gap) bool { return g.cause == cause })
				if i < 0 {
					i, gaps = len(gaps), append(gaps, &gap{cause: cause, next: next})
				}
				gaps[i].add(pod.Workload, f)
			}
		}
	}
	var notes []record.Note
	for _, g := range gaps {
		notes = append(notes, record.Note{Stage: record.StageConfig, NotChecked: true, Message: g.String()})
	}
	return notes
}

func gapOf(f finding, container containerCheck) (cause, next string) {
	switch {
	case container.vouchedFor(f):
	case f.unseen != nil:
		return f.unseen.Error(), wayIn(f.unseen)
	case f.Verdict == record.Unknown:
		return f.Reason, ""
	case f.refreshed && !slices.ContainsFunc(container.answers, finding.isStale):
		return notReloaded, "only an endpoint in kz.yaml does"
	}
	return "", ""
}

func (g *gap) add(workload manifest.Ref, f finding) {
	g.workloads = append(g.workloads, workload.String())
	if f.Verdict == record.Unknown || f.refreshed {
		g.keys = append(g.keys, f.Source+" "+f.Key)
	}
	g.unknown = g.unknown || f.Verdict == record.Unknown
}

func (g *gap) String() string {
	slices.Sort(g.keys)
	workloads, keys := manifest.Names("workload", slices.Compact(g.workloads)), manifest.Names("key", slices.Compact(g.keys))
	var message string
	switch {
	case g.cause == notReloaded:
		message = fmt.Sprintf("%s (%s; %s)", g.cause, workloads, keys)
	case g.unknown:
		message = fmt.Sprintf("config of %s is unknown for %s: %s", workloads, keys, g.cause)
	default:
		message = fmt.Sprintf("config of %s was inferred from the API and not seen: %s", workloads, g.cause)
	}
	if g.next != "" {
		message += "; " + g.next
	}
	return message
}
