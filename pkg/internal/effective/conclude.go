package effective

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/podio"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// conclude turns the findings into the result. timedOut says that kz has waited as long as it may.
func (c *checker) conclude(pods []*podCheck, timedOut bool) (Result, error) {
	result := Result{Summary: summarize(pods), Notes: notes(pods)}
	failure := &Error{}
	for _, pod := range pods {
		result.Pods = append(result.Pods, pod.record())
		restartHelps := pod.has(func(f finding) bool { return f.staysStale() || f.isStale() && timedOut })
		result.CrashShowsIn = max(result.CrashShowsIn, pod.crashShowsIn())
		obstacle := whyNotReplaced(pod.Name, c.workloads[pod.Workload])
		if restartHelps && obstacle == "" {
			result.Stale = append(result.Stale, pod.Workload)
		}
		for _, container := range pod.containers {
			stale := container.matching(finding.isStale)
			failure.add(pod, container.status.Name, stale, mend(pod, stale, restartHelps, obstacle))
			if unseen := container.unobserved(); c.RequireObserved && len(unseen) > 0 {
				failure.add(pod, container.status.Name, unseen, wayIn(unseen[0].unseen)+", or leave out --require-observed")
			}
		}
	}
	// A restart would swap Pods that run for Pods that cannot start.
	result.Stale = slices.DeleteFunc(slices.Compact(result.Stale), func(workload manifest.Ref) bool {
		return slices.ContainsFunc(pods, func(pod *podCheck) bool {
			return pod.Workload == workload && pod.has(finding.isLost)
		})
	})
	if len(failure.Groups) > 0 {
		return result, failure
	}
	return result, nil
}

func (c containerCheck) matching(test func(finding) bool) []finding {
	return slices.DeleteFunc(c.findings(), func(f finding) bool { return !test(f) })
}

// vouchedFor reports whether the app's own endpoint has confirmed a finding's key.
func (c containerCheck) vouchedFor(f finding) bool {
	return slices.ContainsFunc(c.answers, func(other finding) bool {
		return other.Verdict == record.Current && other.Source == f.Source && other.Key == f.Key
	})
}

// unobserved returns the findings that nothing was seen of, and that do not fail the check anyway.
func (c containerCheck) unobserved() []finding {
	return c.matching(func(f finding) bool { return f.Evidence != record.Observed && !f.isStale() && !c.vouchedFor(f) })
}

func mend(pod *podCheck, stale []finding, restartHelps bool, obstacle string) string {
	switch {
	case pod.has(finding.isLost):
		return "put back what is missing, or drop the reference to it or make it optional; a new Pod would not start"
	case !restartHelps:
		return "this may still catch up by itself; check again with kubectl kz verify"
	case obstacle != "":
		return "--restart-stale cannot help, as " + obstacle
	}
	next := fmt.Sprintf("ship with --restart-stale, or run: kubectl rollout restart %s/%s -n %s",
		strings.ToLower(pod.Workload.Kind), pod.Workload.Name, pod.Namespace)
	if !slices.ContainsFunc(stale, finding.staysStale) {
		return "allow more time with --timeout, or " + next
	}
	return next
}

// wayIn says what would let kz see a value.
func wayIn(unseen error) string {
	switch {
	case errors.Is(unseen, podio.ErrNoCat):
		return "look with --debug-image busybox, or add an endpoint to kz.yaml"
	case errors.Is(unseen, podio.ErrExecForbidden):
		return "grant that right, or add an endpoint to kz.yaml"
	case errors.Is(unseen, podio.ErrForwardForbidden):
		return "grant that right"
	}
	return "mend that and check again with kubectl kz verify"
}

func summarize(pods []*podCheck) string {
	if len(pods) == 0 {
		return "no Pods"
	}
	counts, files := map[string]int{}, false
	for _, pod := range pods {
		for _, container := range pod.containers {
			for _, f := range container.findings() {
				if f.Verdict == record.Current {
					counts[string(f.Evidence)]++
					files = files || f.Via == record.ViaVolume && !container.vouchedFor(f)
				} else {
					counts[string(f.Verdict)]++
				}
			}
		}
	}
	var parts []string
	for _, class := range [][2]string{
		{"stale", "stale"}, {"observed", "seen to be current"}, {"inferred", "inferred to be current"}, {"unknown", "unknown"},
	} {
		if n := counts[class[0]]; n > 0 {
			parts = append(parts, manifest.Count(n, "value")+" "+class[1])
		}
	}
	if len(parts) == 0 {
		parts = []string{"no value from a ConfigMap or Secret"}
	}
	summary := manifest.Count(len(pods), "Pod") + ": " + strings.Join(parts, ", ")
	if files {
		summary += " (files were checked, reloads were not)"
	}
	return summary
}
