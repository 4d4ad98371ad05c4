package rollout

import (
	"cmp"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

const (
	// A controller gets this long to answer a write. Many kinds have none, and nothing says which.
	statusGrace = 2 * time.Second
	// An older write has had that time already, even if the clocks differ a little.
	recently = 10 * time.Second
)

// condition is read loosely, since custom resources keep to no one schema.
type condition struct {
	status, reason, message string
	generation              int64
	hasGeneration           bool
}

func judgeCustom(v *view) verdict {
	if suspended, _, _ := unstructured.NestedBool(v.live.Object, "spec", "suspend"); suspended {
		return done("suspended").unchecked("suspended, so its controller does not act on it")
	}
	status := manifest.MapAt(v.live.Object, "status")
	conditions := conditionsOf(status)
	readiness, stalled := cmp.Or(conditions["Ready"], conditions["Available"]), conditions["Stalled"]
	observed, hasGeneration := observedGeneration(status)
	if reported := cmp.Or(readiness, stalled); reported != nil && reported.hasGeneration {
		if !hasGeneration || reported.generation < observed {
			observed = reported.generation
		}
		hasGeneration = true
	}
	next := "see `" + describeCommand(v.ref) + "`, and the log of its controller"

	switch unanswered := !hasGeneration && awaitsAnswer(v); {
	case hasGeneration && observed < generationToSee(v):
		return unobserved()
	case unanswered && v.waited < statusGrace:
		result := unobserved()
		result.timed = true
		return result
	case stalled.holds() && !unanswered:
		return failed("its controller has given up", stalled.String(), next)
	case readiness != nil && !readiness.holds():
		return waiting("not ready").because(problem{summary: "it is not ready", detail: readiness.String(), next: next, grace: untilTimeout})
	case conditions["Reconciling"].holds():
		return waiting("reconciling")
	case readiness == nil:
		return done("applied").unchecked("no Ready condition to wait for")
	case unanswered:
		return done("ready").unchecked("Ready dates from before the change, and the status does not say which generation it is about")
	}
	return done("ready")
}

// generationToSee allows for a kind without a status subresource, where each write of the status is a generation too.
func generationToSee(v *view) int64 {
	for _, entry := range v.live.GetManagedFields() {
		if entry.Subresource == "" && fieldsOf(entry)["f:status"] != nil {
			return v.live.GetGeneration() - 1
		}
	}
	return v.live.GetGeneration()
}

// awaitsAnswer reports whether the object was just written, and its status has not been since.
func awaitsAnswer(v *view) bool {
	written := manifest.LastWrite(v.applied)
	if v.now.Add(-v.waited).Sub(written) > recently {
		return false
	}
	if answer := manifest.LastEntry(v.live, true); answer != nil && answer.Time.After(written) {
		return false
	}
	was, is := manifest.MapAt(v.applied.Object, "status"), manifest.MapAt(v.live.Object, "status")
	return reflect.DeepEqual(was, is) || is["conditions"] == nil
}

func conditionsOf(status map[string]any) map[string]*condition {
	conditions := map[string]*condition{}
	for _, fields := range manifest.MapsAt(status, "conditions") {
		found := &condition{
			status:  fmt.Sprint(fields["status"]),
			reason:  manifest.StringAt(fields, "reason"),
			message: manifest.StringAt(fields, "message"),
		}
		found.generation, found.hasGeneration = observedGeneration(fields)
		conditions[manifest.StringAt(fields, "type")] = found
	}
	return conditions
}

// observedGeneration accepts a number in a string, as Argo Rollouts writes it.
func observedGeneration(fields map[string]any) (int64, bool) {
	generation, err := strconv.ParseInt(fmt.Sprint(fields["observedGeneration"]), 10, 64)
	return generation, err == nil && generation != 0
}

func (c *condition) holds() bool {
	return c != nil && strings.EqualFold(c.status, string(metav1.ConditionTrue))
}

func (c *condition) String() string { return strings.Trim(c.reason+": "+c.message, ": ") }
