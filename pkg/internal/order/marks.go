// Package order reads the annotations for hooks and waves, and sorts objects into phases. It is pure.
package order

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Rule is the finding for an annotation that kz cannot read.
const Rule = "order-invalid"

// Timing says at which points of a ship a hook runs. It is a set.
type Timing uint8

// The points of a ship.
const (
	Before Timing = 1 << iota
	InWave
	After
	// Never is the empty set.
	Never Timing = 0
)

// event is when one of a tool's hook names runs, in a first ship and in a later one.
type event struct{ install, upgrade Timing }

// tool is one way to ask for a hook.
type tool struct {
	hook, deletePolicy   string
	onSuccess, onFailure string
	events               map[string]event
	// oneAtATime is true if the tool never runs two hooks together.
	oneAtATime bool
}

const (
	kzWave     = "kubectl-kz/wave"
	argoWave   = "argocd.argoproj.io/sync-wave"
	helmWeight = "helm.sh/hook-weight"
	helmHook   = "helm.sh/hook"
)

// An earlier tool's hook wins over a later one's.
var tools = []tool{
	{hook: "kubectl-kz/run", events: map[string]event{"before": {Before, Before}, "after": {After, After}}},
	{
		hook: "argocd.argoproj.io/hook", deletePolicy: "argocd.argoproj.io/hook-delete-policy", onSuccess: "HookSucceeded", onFailure: "HookFailed",
		events: map[string]event{
			"PreSync": {Before, Before}, "Sync": {InWave, InWave}, "PostSync": {After, After},
			"Skip": {}, "SyncFail": {}, "PreDelete": {}, "PostDelete": {},
		},
	},
	{
		hook: helmHook, deletePolicy: "helm.sh/hook-delete-policy", onSuccess: "hook-succeeded", onFailure: "hook-failed", oneAtATime: true,
		events: map[string]event{
			"pre-install": {install: Before}, "post-install": {install: After}, "pre-upgrade": {upgrade: Before}, "post-upgrade": {upgrade: After},
			"pre-delete": {}, "post-delete": {}, "pre-rollback": {}, "post-rollback": {}, "test": {}, "test-success": {}, "test-failure": {},
		},
	},
}

// Marks is what an object's annotations say about when it is written.
type Marks struct {
	Wave int
	// Hook is the annotation that makes the object a hook, as it was written. It is "" for a plain object.
	Hook                             string
	DeleteOnSuccess, DeleteOnFailure bool

	event      event
	oneAtATime bool
}

// Timing returns when the hook runs, in a first ship or in a later one.
func (m Marks) Timing(install bool) Timing {
	if install {
		return m.event.install
	}
	return m.event.upgrade
}

// NeverRuns reports whether no ship runs the hook.
func (m Marks) NeverRuns() bool { return m.event == event{} }

// invalidError is an annotation that kz cannot read.
type invalidError struct{ annotation, value, problem, fix string }

func (e *invalidError) Error() string {
	return fmt.Sprintf("%s: %q %s", e.annotation, e.value, e.problem)
}

// MarksOf reads an object's annotations. If it cannot, the object counts as a hook that never runs.
func MarksOf(object *unstructured.Unstructured) Marks {
	marks, invalid := read(object)
	if invalid != nil {
		return Marks{Hook: invalid.annotation + ": " + invalid.value}
	}
	return marks
}

// Findings reports the annotations that kz cannot read. traced, if it is set, has the same objects with the place of each value.
func Findings(objects []manifest.Object, traced []*trace.Object) []record.Finding {
	var findings []record.Finding
	for i, object := range objects {
		if _, invalid := read(object.Unstructured); invalid != nil {
			at := object.Source
			if traced != nil {
				if value := traced[i].Root.Get("metadata", "annotations", invalid.annotation); value != nil {
					at = cmp.Or(value.At, at)
				}
			}
			findings = append(findings, record.Finding{
				Rule: Rule, Severity: record.SeverityError, File: at.File, Line: at.Line,
				Message: fmt.Sprintf("%s has %v, so kz cannot tell when to write it", object.Ref(), invalid), Fix: invalid.fix,
			})
		}
	}
	return findings
}

func read(object *unstructured.Unstructured) (marks Marks, invalid *invalidError) {
	annotations := annotations(manifest.MapAt(object.Object, "metadata", "annotations"))
	if len(annotations) == 0 {
		return Marks{}, nil
	}
	for _, tool := range tools {
		policies := annotations.words(tool.deletePolicy)
		marks.DeleteOnSuccess = marks.DeleteOnSuccess || hasWord(policies, tool.onSuccess)
		marks.DeleteOnFailure = marks.DeleteOnFailure || hasWord(policies, tool.onFailure)
		if marks.Hook == "" {
			if invalid := tool.readHook(annotations, &marks); invalid != nil {
				return Marks{}, invalid
			}
		}
	}
	keys := []string{kzWave, argoWave, helmWeight}
	if marks.Hook == "" {
		marks, keys = Marks{}, keys[:2]
	}
	for _, key := range keys {
		if value, set := annotations.text(key); set {
			var err error
			if marks.Wave, err = strconv.Atoi(value); err != nil {
				return Marks{}, &invalidError{key, value, "(not an integer)", `write a whole number in quotes, such as "-1" or "5"`}
			}
			break
		}
	}
	return marks, nil
}

func (t tool) readHook(annotations annotations, marks *Marks) *invalidError {
	for _, name := range annotations.words(t.hook) {
		if t.hook == helmHook {
			// Helm ignores the case. Helm 2's hook for CRDs is a plain object to Helm 3.
			if name = strings.ToLower(name); name == "crd-install" {
				continue
			}
		}
		value, _ := annotations.text(t.hook)
		event, known := t.events[name]
		if !known {
			return &invalidError{t.hook, value, "(an unknown hook)", "use one of " + strings.Join(slices.Sorted(maps.Keys(t.events)), ", ")}
		}
		marks.Hook, marks.oneAtATime = t.hook+": "+value, t.oneAtATime
		marks.event.install |= event.install
		marks.event.upgrade |= event.upgrade
	}
	return nil
}

// annotations may hold a number or a null: the server has not checked them yet.
type annotations map[string]any

func (a annotations) text(key string) (value string, set bool) {
	if a[key] == nil {
		return "", false
	}
	return strings.TrimSpace(fmt.Sprint(a[key])), true
}

func (a annotations) words(key string) []string {
	value, _ := a.text(key)
	return strings.FieldsFunc(value, func(c rune) bool { return c == ',' || unicode.IsSpace(c) })
}

func hasWord(words []string, word string) bool {
	return slices.ContainsFunc(words, func(each string) bool { return strings.EqualFold(each, word) })
}
