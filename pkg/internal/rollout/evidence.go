package rollout

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/redact"
)

const (
	maxFullEntries = 10
	maxEvents      = 4
	// A node that does not answer must not hold up the verdict.
	evidenceLimit = 5 * time.Second
)

// reporter turns a failure into an [Error], with the events and logs that explain it.
type reporter struct {
	cluster *kube.Cluster
	secrets *redact.Redactor
}

func newReporter(cluster *kube.Cluster, targets []Target, secrets *redact.Redactor) reporter {
	r := reporter{cluster: cluster, secrets: cmp.Or(secrets, &redact.Redactor{})}
	for _, target := range targets {
		r.secrets.AddObject(target.Object)
	}
	return r
}

func (r reporter) report(ctx context.Context, failed *failure) *Error {
	ctx, cancel := context.WithTimeout(ctx, evidenceLimit)
	defer cancel()
	result := newError(failed)
	kube.Each(result.entries, func(_ int, each *entry) {
		if each.brief {
			return
		}
		if each.pod != nil {
			r.addOutput(ctx, each)
		}
		each.events = r.eventLines(each, failed.events)
		each.detail = r.secrets.String(each.detail)
	})
	return result
}

// newError makes one entry of the Pods that fail alike.
func newError(failed *failure) *Error {
	result := &Error{outcome: failed.outcome}
	for _, failing := range failed.objects {
		result.Objects = append(result.Objects, failing.ref())
		alike := map[[2]string]*entry{}
		for _, found := range failing.problems {
			// Beside a Pod that has failed, one that is merely not there yet is noise.
			if decisive := failing.problems[0]; found.cause == causeSlow && found.pod != nil && decisive.cause != causeSlow && decisive.pod != nil {
				continue
			}
			key := [2]string{found.container, found.summary}
			if alike[key] == nil {
				alike[key] = &entry{problem: found, object: failing.Target, brief: len(result.entries) >= maxFullEntries}
				result.entries = append(result.entries, alike[key])
			}
			if found.pod != nil {
				alike[key].pods = append(alike[key].pods, found.pod.Name)
			}
		}
	}
	return result
}

// eventLines returns the latest warning of each reason, unless the entry says as much already.
func (r reporter) eventLines(each *entry, log eventLog) []string {
	about := each.object.Object.GetUID()
	if each.pod != nil {
		about = each.pod.UID
	}
	var lines []string
	seen := map[string]bool{"BackOff": true}
	for _, event := range log.about(about) {
		message := strings.TrimSpace(event.Message)
		if event.Type != corev1.EventTypeWarning || seen[event.Reason] || len(lines) == maxEvents ||
			repeats(message, each.detail) {
			continue
		}
		seen[event.Reason] = true
		if each.withheld != "" && quotesContainer(event) {
			message, _, _ = strings.Cut(message, ":")
		}
		lines = append(lines, event.Reason+": "+r.secrets.String(message))
	}
	slices.Reverse(lines)
	return lines
}

// repeats reports whether an event says no more than a status does, whatever each puts in front.
func repeats(event, status string) bool {
	_, cause, found := strings.Cut(status, ": ")
	return strings.HasPrefix(event, "Error: ") || strings.Contains(status, event) || found && cause != "" && strings.HasSuffix(event, cause)
}

// quotesContainer reports whether an event can hold what a probe, a hook or the runtime printed.
func quotesContainer(event *corev1.Event) bool {
	return slices.Contains([]string{"Unhealthy", "ProbeWarning", "Failed", "FailedPostStartHook", "FailedPreStopHook"}, event.Reason)
}
