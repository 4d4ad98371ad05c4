package effective

import (
	"fmt"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// unchecked is one thing that kz could not check, in however many Pods.
type unchecked struct {
	cause, next     string
	workloads, keys []string
	// unknown is false while the API has settled every value.
	unknown bool
}

const notReloaded = "a current file does not prove that the app has reloaded it"

// notCheckedNotes says what was not checked, once for each cause.
func notCheckedNotes(pods []*podCheck) []record.Note {
	severalNamespaces := slices.ContainsFunc(pods, func(pod *podCheck) bool { return pod.Namespace != pods[0].Namespace })
	var causes []string
	byCause := map[string]*unchecked{}
	for _, pod := range pods {
		name := pod.Workload.String()
		if severalNamespaces {
			name += " in " + pod.Namespace
		}
		for _, container := range pod.containers {
			for _, f := range container.findings() {
				cause, next := whyUnchecked(f, container)
				if cause == "" {
					continue
				}
				if byCause[cause] == nil {
					causes, byCause[cause] = append(causes, cause), &unchecked{cause: cause, next: next}
				}
				byCause[cause].add(name, f)
			}
		}
	}
	var notes []record.Note
	for _, cause := range causes {
		notes = append(notes, record.Note{Stage: record.StageConfig, NotChecked: true, Message: byCause[cause].String()})
	}
	return notes
}

func whyUnchecked(f finding, container containerCheck) (cause, next string) {
	switch {
	case container.confirmedByEndpoint(f):
	case f.Verdict == record.Unknown && blamesCache(f.Config):
		return f.Reason, useNewName
	case f.unobserved != nil:
		return f.unobserved.Error(), howToObserve(f.unobserved)
	case f.Verdict == record.Unknown:
		return f.Reason, ""
	case f.refreshed && !slices.ContainsFunc(container.answers, finding.isStale):
		return notReloaded, "only an endpoint in kz.yaml does"
	}
	return "", ""
}

func (u *unchecked) add(workload string, f finding) {
	u.workloads = append(u.workloads, workload)
	if f.Verdict == record.Unknown || f.refreshed {
		u.keys = append(u.keys, f.Source+" "+f.Key)
	}
	u.unknown = u.unknown || f.Verdict == record.Unknown
}

func (u *unchecked) String() string {
	slices.Sort(u.keys)
	workloads, keys := manifest.Names("workload", slices.Compact(u.workloads)), manifest.Names("key", slices.Compact(u.keys))
	var message string
	switch {
	case u.cause == notReloaded:
		message = fmt.Sprintf("%s (%s; %s)", u.cause, workloads, keys)
	case u.unknown:
		message = fmt.Sprintf("config of %s is unknown for %s: %s", workloads, keys, u.cause)
	default:
		message = fmt.Sprintf("config of %s was inferred from the API and not seen: %s", workloads, u.cause)
	}
	if u.next != "" {
		message += "; " + u.next
	}
	return message
}
