package rollout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// After a trouble proves to be out of date, its controller or kubelet gets this long before kz looks again.
const respite = 5 * time.Second

// failure is why a wait ended badly, before logs are added.
type failure struct {
	// outcome completes a sentence about the culprits, such as "cannot roll out".
	outcome  string
	culprits []culprit
	events   eventLog
}

// culprit is an object that failed, with its troubles, the decisive ones first.
type culprit struct {
	Target
	troubles []trouble
}

// hopeless returns the subjects with a trouble that has outlasted its patience, or nil if there are none.
func (t *tracker) hopeless(ctx context.Context) *failure {
	now, check := time.Now(), newSecondLook(t.cluster)
	decisive := map[*subject]trouble{}
	for s := range t.timed {
		for _, found := range s.verdict.troubles {
			if since, counts := s.since[found.key()]; !counts || now.Sub(since) < found.patience {
				continue
			}
			if check.stillTrue(ctx, s.ref.Namespace, found) {
				decisive[s] = found
				break
			}
			s.since[found.key()] = now.Add(respite)
		}
	}
	if len(decisive) == 0 {
		return nil
	}
	failed := &failure{outcome: "cannot roll out", events: t.events}
	for _, s := range t.subjects {
		if found, ok := decisive[s]; ok {
			failed.blame(s, found)
		} else if found := find(s.verdict.troubles, trouble.looksFinal); found != nil && check.stillTrue(ctx, s.ref.Namespace, *found) {
			failed.blame(s, *found) // It was only a moment behind the first.
		}
	}
	return failed
}

func (t *tracker) timedOut() *failure {
	failed := &failure{outcome: fmt.Sprintf("did not roll out within %s", t.options.Timeout), events: t.events}
	for _, s := range t.subjects {
		switch unseen := t.unseen(s); {
		case unseen != nil:
			failed.blame(s, *unseen)
		case s.verdict.state == record.RolloutDone:
		case len(s.verdict.troubles) > 0:
			failed.blame(s, s.verdict.worst())
		default:
			failed.blame(s, trouble{
				summary: s.verdict.message,
				next:    "see `" + describeCommand(s.ref) + "`; if it only needs longer, raise --timeout",
			})
		}
	}
	return failed
}

// unseen explains that the verdict on a subject may be out of date, if it may.
func (t *tracker) unseen(s *subject) *trouble {
	for _, about := range sortedTopics(t.behind) {
		if about.namespace != s.ref.Namespace {
			continue
		}
		found := &trouble{
			summary: "its state is unknown, because " + about.resource + " could not be read",
			detail:  "the API server did not answer",
			next:    "check the connection to the cluster, and run the command again",
		}
		if err := t.behind[about]; err != nil {
			found.detail = err.Error()
		}
		return found
	}
	return nil
}

func (f *failure) blame(s *subject, decisive trouble) {
	others := slices.DeleteFunc(slices.Clone(s.verdict.troubles), func(other trouble) bool { return other == decisive })
	f.culprits = append(f.culprits, culprit{Target: s.Target, troubles: append([]trouble{decisive}, others...)})
	s.verdict.state, s.verdict.message = record.RolloutFailed, decisive.summary
}

func (t *tracker) rollouts() []record.Rollout {
	rollouts := make([]record.Rollout, len(t.subjects))
	for i, s := range t.subjects {
		rollouts[i] = record.Rollout{
			Kind:      s.ref.Kind,
			Namespace: s.ref.Namespace,
			Name:      s.ref.Name,
			State:     s.verdict.state,
			Message:   s.verdict.message,
		}
	}
	return rollouts
}

func (t *tracker) result() Result {
	result := Result{Rollouts: t.rollouts(), Notes: groupNotes(t.subjects)}
	for _, s := range t.subjects {
		for _, pod := range s.verdict.pods {
			result.Pods = append(result.Pods, workload.OwnedPod{Pod: pod, Workload: s.ref})
		}
	}
	result.ConfirmAt = confirmAt(result.Pods, time.Now())
	for _, about := range sortedTopics(t.refused) {
		if t.refused[about] && about.resource != claimEventsTopic {
			result.Notes = append(result.Notes, refusedNote(about))
		}
	}
	return result
}

func sortedTopics[V any](topics map[topic]V) []topic {
	return slices.SortedFunc(maps.Keys(topics), func(a, b topic) int {
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.resource, b.resource))
	})
}
