package effective

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

const maxValuesShown = 20

// Error reports config that is not in effect, or that had to be observed and was not.
type Error struct {
	Groups []Group
}

// Group is some Pods of one workload in which one container is wrong in the same way.
type Group struct {
	Workload  manifest.Ref
	Namespace string
	Container string
	Pods      []string
	Config    []record.Config
	// Next says what fixes it.
	Next string
}

// IsStale tells stale values from those that only were not observed.
func (g Group) IsStale() bool { return g.Config[0].Verdict == record.Stale }

// IsCached reports whether kubelets may give new Pods the stale values too.
func (g Group) IsCached() bool { return slices.ContainsFunc(g.Config, blamesCache) }

func (e *Error) add(pod *podCheck, container string, findings []finding, next string) {
	if len(findings) == 0 {
		return
	}
	group := Group{Workload: pod.Workload, Namespace: pod.Namespace, Container: container, Pods: []string{pod.Name}, Next: next}
	for _, f := range findings {
		if f.Holds = ""; !f.isStale() && f.unobserved != nil {
			f.Reason = f.unobserved.Error()
		}
		group.Config = append(group.Config, f.Config)
	}
	for i, other := range slices.Backward(e.Groups) {
		if other.Workload != group.Workload {
			break // Pods come in the order of their workloads.
		}
		if other.Namespace == pod.Namespace && other.Container == container && other.Next == next && slices.Equal(other.Config, group.Config) {
			e.Groups[i].Pods = append(e.Groups[i].Pods, pod.Name)
			return
		}
	}
	e.Groups = append(e.Groups, group)
}

func (e *Error) Error() string {
	lines := []string{e.headline()}
	for _, group := range e.Groups {
		lines = append(lines, group.lines()...)
	}
	return strings.Join(lines, "\n")
}

func (e *Error) headline() string {
	stale, unobserved := map[[2]string]bool{}, map[[2]string]bool{}
	for _, group := range e.Groups {
		for _, pod := range group.Pods {
			if id := [2]string{group.Namespace, pod}; group.IsStale() {
				stale[id] = true
			} else {
				unobserved[id] = true
			}
		}
	}
	if len(stale) > 0 {
		return "config is stale in " + manifest.Count(len(stale), "Pod")
	}
	return "config was not observed in " + manifest.Count(len(unobserved), "Pod") + ", and --require-observed is set"
}

func (g Group) lines() []string {
	lines := []string{fmt.Sprintf("  %s, container %s: %s", g.Workload, g.Container, manifest.Names("Pod", g.Pods))}
	shown := g.Config[:min(len(g.Config), maxValuesShown)]
	for i, config := range shown {
		line := fmt.Sprintf("    %s key %s (%s %s): ", config.Source, config.Key, config.Via, config.Target)
		switch {
		case config.Verdict != record.Stale:
			line += "not observed"
		case config.Evidence == record.Inferred:
			line += fmt.Sprintf("expected %s, inferred to hold %s", config.Expected, config.Found)
		default:
			line += fmt.Sprintf("expected %s, found %s", config.Expected, config.Found)
		}
		lines = append(lines, line)
		if i+1 == len(shown) || shown[i+1].Reason != config.Reason {
			lines = append(lines, "      why: "+config.Reason)
		}
	}
	if more := len(g.Config) - len(shown); more > 0 {
		lines = append(lines, "    and "+manifest.Count(more, "more value")+", which the record lists")
	}
	return append(lines, "    next: "+g.Next)
}
