package readiness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// condition is read loosely, since custom resources keep to no one schema.
type condition struct {
	kind, status, reason, message string
	// generation is 0 if the condition does not say.
	generation int64
}

func newCondition(fields map[string]any) *condition {
	return &condition{
		kind: manifest.StringAt(fields, "type"), status: text(fields["status"]),
		reason: manifest.StringAt(fields, "reason"), message: manifest.StringAt(fields, "message"),
		generation: number(fields["observedGeneration"]),
	}
}

func (c *condition) isTrue() bool  { return c != nil && strings.EqualFold(c.status, "True") }
func (c *condition) isFalse() bool { return c != nil && strings.EqualFold(c.status, "False") }

// conditions are an object's own, with the generation that they should be about.
type conditions struct {
	byType     map[string]*condition
	generation int64
}

func conditionsOf(object *unstructured.Unstructured) conditions {
	all := conditions{byType: map[string]*condition{}, generation: object.GetGeneration()}
	for _, fields := range manifest.MapsAt(manifest.MapAt(object.Object, "status"), "conditions") {
		found := newCondition(fields)
		all.byType[found.kind] = found
	}
	// Without a status subresource, the write of the status was a generation too.
	for _, entry := range object.GetManagedFields() {
		var owned map[string]json.RawMessage
		if entry.Subresource == "" && entry.FieldsV1 != nil && json.Unmarshal(entry.FieldsV1.GetRawBytes(), &owned) == nil && owned["f:status"] != nil {
			all.generation = object.GetGeneration() - 1
		}
	}
	return all
}

func (c conditions) readiness() *condition { return cmp.Or(c.byType["Ready"], c.byType["Available"]) }

// observedGeneration returns the generation that the status is about: the older of its own and its main condition's.
func observedGeneration(object *unstructured.Unstructured, c conditions, withConditions bool) (int64, bool) {
	observed := number(manifest.MapAt(object.Object, "status")["observedGeneration"])
	if main := cmp.Or(c.readiness(), c.byType["Stalled"], c.byType["Synced"]); withConditions && main != nil && main.generation != 0 {
		observed = min(main.generation, cmp.Or(observed, main.generation))
	}
	return observed, observed != 0
}

// Controllers use Progressing both ways: true while they work, or true for as long as all is well. Its reason tells which.
var (
	gaveUpReason   = regexp.MustCompile(`DeadlineExceeded|Aborted`)
	finishedReason = regexp.MustCompile(`(Available|Complete|Completed|Succeeded|Success|Successful|Finished|Done|Ready|Reconciled|Deployed|AsExpected)$`)
	unfinishedWord = regexp.MustCompile(`Not|Waiting|Un[a-z]|InProgress`)
	workingReason  = regexp.MustCompile(`ing([A-Z]|$)|Updated|Created|Found|Started|Paused|Fail|Error`)
	offReason      = regexp.MustCompile(`(?i)paus|suspend|stop|disabl|hibernat`)
)

func standardStatus(c conditions) Status {
	is := c.byType
	progress := cmp.Or(is["Progressing"], &condition{})
	unfinished := unfinishedWord.MatchString(progress.reason)
	finished := !progress.isTrue() || !unfinished && finishedReason.MatchString(progress.reason)
	switch {
	case is["Stalled"].isTrue(), progress.isFalse() && gaveUpReason.MatchString(progress.reason):
		return Status{State: Failed}
	case c.readiness() != nil && !c.readiness().isTrue(),
		is["Synced"].isFalse(), is["Healthy"].isFalse(), is["Completed"].isFalse(),
		is["Degraded"].isTrue(), is["Reconciling"].isTrue(), is["Failed"].isTrue(),
		!finished && (unfinished || workingReason.MatchString(progress.reason)):
		return Status{State: InProgress}
	case !finished:
		return Status{State: Unknown, Unchecked: "Progressing is true, and its reason does not say whether the change has landed"}
	case slices.ContainsFunc([]*condition{c.readiness(), is["Synced"], is["Healthy"], is["Completed"]}, (*condition).isTrue):
		return Status{State: Ready}
	}
	return Status{State: Unknown, Unchecked: "no Ready condition to wait for"}
}

// refusesChange reports whether the controller could not do what the spec asks, for another reason than being off.
func (c conditions) refusesChange() bool {
	synced, stalled := c.byType["Synced"], c.byType["Stalled"]
	return synced.isFalse() && !offReason.MatchString(synced.reason) || stalled.isTrue() && !offReason.MatchString(stalled.reason)
}

// The fields of a spec that commonly switch an object off, with the value that does it.
var offSwitches = [][2]string{
	{"suspend", "true"}, {"suspended", "true"}, {"paused", "true"}, {"pause", "true"}, {"stopped", "true"}, {"stop", "true"},
	{"hibernate", "true"}, {"shutdown", "true"}, {"disabled", "true"}, {"running", "false"}, {"enabled", "false"},
	{"replicas", "0"}, {"runStrategy", "Halted"}, {"state", "Stopped"}, {"desiredState", "Stopped"},
}

// switchedOff says how an object is declared off, or returns "".
func switchedOff(object *unstructured.Unstructured) string {
	spec := manifest.MapAt(object.Object, "spec")
	for _, off := range offSwitches {
		if strings.EqualFold(text(spec[off[0]]), off[1]) {
			return fmt.Sprintf("switched off by spec.%s: %s, so kz did not wait for it", off[0], off[1])
		}
	}
	// Any kind can be one of Crossplane's composite resources.
	if object.GetAnnotations()["crossplane.io/paused"] == "true" {
		return "switched off by the annotation crossplane.io/paused, so kz did not wait for it"
	}
	return ""
}

// text returns a scalar as text, and "" for anything else.
func text(value any) string {
	switch value.(type) {
	case string, bool, int64, float64:
		return fmt.Sprint(value)
	}
	return ""
}

// number accepts a number in a string, as Argo Rollouts writes its generation. It returns 0 for anything else.
func number(value any) int64 {
	parsed, _ := strconv.ParseInt(text(value), 10, 64)
	return parsed
}
