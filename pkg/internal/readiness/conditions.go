package readiness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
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

// isCurrent reports whether a condition says that it is about the current generation.
func (c conditions) isCurrent(one *condition) bool {
	return one != nil && one.generation != 0 && one.generation >= c.generation
}

// observedGeneration returns the oldest generation that the status or one of its deciding conditions is about,
// or 0 if none says.
func (c conditions) observedGeneration(ofStatus int64) int64 {
	deciding := []*condition{c.readiness(), c.byType["Synced"]}
	if stalled := c.byType["Stalled"]; stalled.isTrue() {
		deciding = append(deciding, stalled)
	}
	for _, one := range deciding {
		if one != nil && one.generation != 0 && (ofStatus == 0 || one.generation < ofStatus) {
			ofStatus = one.generation
		}
	}
	return ofStatus
}

// staleState is for a status that is not current as a whole. Flux raises observedGeneration only after a success.
func (c conditions) staleState() State {
	switch stalled := c.byType["Stalled"]; {
	case stalled.isTrue() && c.isCurrent(stalled):
		return Failed
	case slices.ContainsFunc(slices.Collect(maps.Values(c.byType)), c.isCurrent):
		return InProgress
	}
	return Unobserved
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
// withStatus means that a condition without a generation is as current as the status.
func (c conditions) refusesChange(withStatus bool) bool {
	refuses := func(one *condition) bool {
		return (c.isCurrent(one) || withStatus) && !offReason.MatchString(one.reason)
	}
	synced, stalled := c.byType["Synced"], c.byType["Stalled"]
	return synced.isFalse() && refuses(synced) || stalled.isTrue() && refuses(stalled)
}

// offSwitch matches a field of a spec, written as "name: value", that commonly switches an object off.
var offSwitch = regexp.MustCompile(`^(?i:(suspend|suspended|pause|paused|stop|stopped|hibernate|shutdown|disabled): true|` +
	`(running|enabled|active): false|(replicas|instances): 0|` +
	`(\w*state|mode|runStrategy): (suspended|paused|stopped|halted|hibernating))$`)

// switchedOff says how an object is declared off, or returns "".
func switchedOff(object *unstructured.Unstructured) string {
	spec := manifest.MapAt(object.Object, "spec")
	for _, name := range slices.Sorted(maps.Keys(spec)) {
		if field := name + ": " + text(spec[name]); offSwitch.MatchString(field) {
			return "switched off by spec." + field + ", so kz did not wait for it"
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
