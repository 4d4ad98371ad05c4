package effective

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Versions is one object before and after a change, as the server has it or would. Before is nil for a new object,
// and After for one that is deleted. An unchanged object has both.
type Versions struct {
	Before, After *unstructured.Unstructured
}

// Warning says that a change will not reach a workload's running Pods. It holds no value.
type Warning struct {
	Workload manifest.Ref
	Message  string
}

// Forecast finds the workloads whose env or subPath files will change while their Pods stay.
func Forecast(objects []Versions) []Warning {
	before, after := sources{}, sources{}
	for _, object := range objects {
		for _, version := range []*unstructured.Unstructured{object.Before, object.After} {
			if version != nil && isSource(manifest.RefOf(version)) {
				ref := manifest.RefOf(version)
				before[ref], after[ref] = newSource(ref, object.Before), newSource(ref, object.After)
				break
			}
		}
	}
	after.succeed(before)

	var warnings []Warning
	for _, object := range objects {
		if !keepsItsPods(object) {
			continue
		}
		if keys := stuckKeys(object.After, before, after); len(keys) > 0 {
			warnings = append(warnings, newWarning(object.After, keys))
		}
	}
	slices.SortFunc(warnings, func(a, b Warning) int { return a.Workload.Compare(b.Workload) })
	return warnings
}

// keepsItsPods reports whether an object has running Pods that the change will not replace.
func keepsItsPods(object Versions) bool {
	if workload.RawTemplate(object.Before) == nil || workload.RawTemplate(object.After) == nil {
		return false
	}
	switch manifest.RefOf(object.After).GroupKind() {
	case manifest.CronJob, manifest.PodTemplate:
		return false
	case manifest.Job:
		active, _, _ := unstructured.NestedInt64(object.Before.Object, "status", "active")
		return active > 0
	case manifest.Pod:
		return manifest.StringAt(object.Before.Object, "status", "phase") == string(corev1.PodRunning)
	}
	for _, version := range []*unstructured.Unstructured{object.Before, object.After} {
		if replicas, set, _ := unstructured.NestedInt64(version.Object, "spec", "replicas"); set && replicas == 0 {
			return false
		}
	}
	return !workload.ReplacesPods(object.Before, object.After)
}

// stuckKeys names the changed keys that a workload's Pods take only when they start, by source.
func stuckKeys(object *unstructured.Unstructured, before, after sources) map[manifest.Ref][]string {
	template := workload.Template(object)
	if template == nil {
		return nil
	}
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace = object.GetNamespace()
	sidecars := slices.DeleteFunc(slices.Clone(pod.Spec.InitContainers), func(c corev1.Container) bool {
		return c.RestartPolicy == nil || *c.RestartPolicy != corev1.ContainerRestartPolicyAlways
	})
	keys := map[manifest.Ref][]string{}
	for _, container := range slices.Concat(sidecars, pod.Spec.Containers) {
		previous := bySlot(expected(pod, &container, before))
		for _, v := range expected(pod, &container, after) {
			if v.via == record.ViaVolume || v.want == previous[v.slot].want {
				continue
			}
			for _, r := range v.origins() {
				if before.get(r.ref).file(r.key) != r.file(r.key) {
					keys[r.ref] = append(keys[r.ref], fmt.Sprintf("%s (%s)", r.key, v.via))
				}
			}
		}
	}
	return keys
}

func newWarning(object *unstructured.Unstructured, keys map[manifest.Ref][]string) Warning {
	var changes []string
	for ref, names := range keys {
		slices.Sort(names)
		changes = append(changes, ref.String()+" "+manifest.Names("key", slices.Compact(names)))
	}
	slices.Sort(changes)
	next := "ship with --restart-stale to roll them"
	if obstacle := whyNotRolled(object); obstacle != "" {
		next = "--restart-stale cannot help, as " + obstacle
	}
	ref := manifest.RefOf(object)
	return Warning{ref, fmt.Sprintf("the change to %s will not reach the running Pods of %s; %s", strings.Join(changes, " and "), ref, next)}
}
