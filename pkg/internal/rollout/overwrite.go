package rollout

import (
	"encoding/json"
	"reflect"
	"regexp"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

// The annotations that `kubectl rollout restart`, config reloaders and kz put on a template to restart its Pods.
var restartMarker = regexp.MustCompile(`(?i)restartedAt$|reloader|^wave\.pusher\.com/|^kubectl-kz/config-digest$`)

// overwritten returns a failure if the live object is no longer what was applied, so that its status,
// however good, would prove nothing.
func overwritten(v *view) (verdict, bool) {
	const again = "find out who or what did it, then ship again"
	switch deleted := v.gone || v.live.GetDeletionTimestamp() != nil; {
	case deleted && hasEnded(v.live):
		return verdict{}, false
	case deleted && v.ref.GroupKind() == manifest.Job:
		return failed("it was deleted before kz saw how it ended", "",
			"if ttlSecondsAfterFinished removed it, raise that; otherwise "+again), true
	case deleted:
		return failed("it was deleted or replaced during the rollout", "", again), true
	case v.scaledAway():
		return failed("someone else scaled it to 0 during the rollout", "", again), true
	case !superseded(v.applied, v.live):
		return verdict{}, false
	}
	detail := ""
	if entry := manifest.LastEntry(v.live, false); entry != nil {
		detail = "last written by " + entry.Manager
	}
	return failed("someone else changed it during the rollout", detail, again), true
}

// scaledAway keeps a failing workload that someone switches off from passing. An autoscaler of the release may do so.
func (v *view) scaledAway() bool {
	return count(v.applied, "spec", "replicas") > 0 && count(v.live, "spec", "replicas") == 0 && !v.release.mentioned()[v.ref.Name]
}

func count(object *unstructured.Unstructured, path ...string) int64 {
	number, _, _ := unstructured.NestedInt64(object.Object, path...)
	return number
}

// hasEnded reports whether a Job or Pod ran to its end, after which it may go.
func hasEnded(live *unstructured.Unstructured) bool {
	switch manifest.RefOf(live).GroupKind() {
	case manifest.Job:
		job, err := manifest.As[batchv1.Job](live)
		return err == nil && workload.JobCondition(job, batchv1.JobComplete, batchv1.JobFailed) != nil
	case manifest.Pod:
		return manifest.StringAt(live.Object, "status", "phase") == string(corev1.PodSucceeded)
	}
	return false
}

// superseded lets scaling, restarts and an operator's own additions pass.
func superseded(applied, live *unstructured.Unstructured) bool {
	if applied.GetResourceVersion() == live.GetResourceVersion() {
		return false
	}
	switch kind := manifest.RefOf(applied).GroupKind(); {
	case kind == manifest.Job:
		return false // Its template is immutable, but for the placement that a queue gives it.
	case kind == manifest.Pod || workload.Selector(applied) == nil:
		// A reloader that adds a variable takes the whole list, and an operator takes each value that it respells.
		return !covers(ownedSpec(live), ownedSpec(applied)) &&
			!manifest.IsRespelled(withoutRestartMarks(applied.Object["spec"]), withoutRestartMarks(live.Object["spec"]))
	case applied.GetGeneration() == live.GetGeneration():
		return false
	}
	was, is := workload.RawTemplate(applied), workload.RawTemplate(live)
	for key, value := range manifest.MapAt(was, "metadata", "annotations") {
		if manifest.MapAt(is, "metadata", "annotations")[key] != value && !restartMarker.MatchString(key) {
			return true
		}
	}
	return !reflect.DeepEqual(withoutRestartMarks(was), withoutRestartMarks(is))
}

// withoutRestartMarks copies a value without any annotations, Reloader's variables, or Argo Rollouts' restartAt.
// It also leaves out empty values, which an operator's update drops or adds.
func withoutRestartMarks(value any) any {
	switch value := value.(type) {
	case map[string]any:
		kept := map[string]any{}
		for key, child := range value {
			if child = withoutRestartMarks(child); child != nil && key != "annotations" && key != "restartAt" {
				kept[key] = child
			}
		}
		if len(kept) == 0 {
			return nil
		}
		return kept
	case []any:
		var kept []any
		for _, item := range value {
			if fields, _ := item.(map[string]any); !strings.HasPrefix(manifest.StringAt(fields, "name"), "STAKATER_") {
				kept = append(kept, withoutRestartMarks(item))
			}
		}
		if kept == nil {
			return nil
		}
		return kept
	case bool, string, int64:
		if reflect.ValueOf(value).IsZero() {
			return nil
		}
	}
	return value
}

// fieldSet is a tree of field names, as managedFields holds it.
type fieldSet map[string]fieldSet

// ownedSpec returns the fields of the spec that kz manages. Whoever changes one takes it out of this set.
func ownedSpec(object *unstructured.Unstructured) fieldSet {
	for _, entry := range object.GetManagedFields() {
		if manifest.IsRelease(entry) {
			spec := fieldsOf(entry)["f:spec"]
			delete(spec, "f:replicas")
			return spec
		}
	}
	return nil
}

func fieldsOf(entry metav1.ManagedFieldsEntry) fieldSet {
	var set fieldSet
	if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &set) != nil {
		return nil
	}
	return set
}

func covers(set, subset fieldSet) bool {
	for name, children := range subset {
		if found, ok := set[name]; !ok || !covers(found, children) {
			return false
		}
	}
	return true
}
