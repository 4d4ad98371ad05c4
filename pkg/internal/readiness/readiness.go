// Package readiness reads from a custom resource's status whether a change to it has landed. It goes by a rule of
// kz.yaml, else by a built-in rule from rules.yaml, else by the standard conditions. It sends no request.
package readiness

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// State is how far an object has come.
type State int

const (
	// Unobserved means that the status is about an earlier generation.
	Unobserved State = iota
	// InProgress includes the errors that the controller will try again.
	InProgress
	// Failed means that the controller has given up.
	Failed
	// Ready means that the change has landed.
	Ready
	// Held means that the object is switched off, or waits for a person. There is nothing to wait for.
	Held
	// Unknown means that the status has nothing to go by.
	Unknown
)

// Status is what an object says of itself.
type Status struct {
	State State
	// Detail is the controller's own words on what is wrong, one line for each condition.
	Detail string
	// Unchecked says what a Ready, Held or Unknown object leaves unchecked, if anything.
	Unchecked string
	// HasGeneration means that the state is known to be about the current generation.
	HasGeneration bool
}

// Status judges an object that the rule is for.
func (r *Rule) Status(object *unstructured.Unstructured) Status {
	conditions := conditionsOf(object)
	observed := number(manifest.MapAt(object.Object, "status")["observedGeneration"])
	if !r.Own {
		observed = conditions.observedGeneration(observed)
	}
	stale := observed != 0 && observed < conditions.generation || isTrue(r.stale, object)

	var status Status
	switch {
	case stale && r.Own:
		status.State = Unobserved
	case stale:
		status.State = conditions.staleState()
	case r.ready != nil && (r.when == nil || isTrue(r.when, object)):
		status = r.evaluate(object)
	default:
		status = standardStatus(conditions)
	}
	status.HasGeneration = status.HasGeneration || observed != 0
	// A controller that is switched off does not look at new generations. But it may refuse to switch off.
	refused := conditions.refusesChange(status.HasGeneration && !stale)
	if reason := r.held(object, stale); reason != "" && !refused && (!r.Own || status.State <= InProgress) {
		return Status{State: Held, Unchecked: reason}
	}
	if status.State < Ready {
		status.Detail = joinLines(describe(object, conditions, stale), status.Detail)
	}
	return status
}

func (r *Rule) evaluate(object *unstructured.Unstructured) Status {
	if isTrue(r.failed, object) {
		return Status{State: Failed, HasGeneration: readsGeneration(r.failed)}
	}
	ready, err := r.ready.Eval(manifest.RefOf(object), object.Object)
	switch {
	case ready:
		return Status{State: Ready, HasGeneration: readsGeneration(r.ready)}
	case !r.Own:
		return Status{State: InProgress}
	case err != nil:
		return Status{State: InProgress, Detail: r.Position.String() + ": " + r.ready.String() + " " + err.Cause}
	}
	return Status{State: InProgress, Detail: r.Position.String() + ": " + r.ready.String() + " is false"}
}

// held returns why there is nothing to wait for, or "".
func (r *Rule) held(object *unstructured.Unstructured, stale bool) string {
	for _, hold := range r.holds {
		if (hold.isSwitch || !stale) && isTrue(hold.when, object) {
			return hold.note
		}
	}
	return switchedOff(object)
}

// KnowsRevisions reports whether [Rule.IsSuperseded] can tell the Pods of one revision from those of another.
func (r *Rule) KnowsRevisions() bool { return r != nil && r.revision.PodLabel != "" }

// IsSuperseded reports whether a Pod behind the object is known to be of another revision than its latest.
func (r *Rule) IsSuperseded(object *unstructured.Unstructured, pod metav1.Object) bool {
	if !r.KnowsRevisions() {
		return false
	}
	latest, its := manifest.StringAt(object.Object, "status", r.revision.StatusField), pod.GetLabels()[r.revision.PodLabel]
	return latest != "" && its != "" && its != latest
}
