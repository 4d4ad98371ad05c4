package health

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

const byKubectl = "kubectl"

var argoRollout = schema.GroupKind{Group: "argoproj.io", Kind: "Rollout"}

// restoreAdvice says how to put back the first thing that a workload's Pods lack.
func restoreAdvice(p *problem) (fix, command string) {
	fix = "Restore what is missing, or remove the reference to it. Do not restart the Pods before that."
	if p.ManagedBy != "" && p.ManagedBy != byKubectl {
		fix += " If " + p.ManagedBy + " deploys it, fix it there too."
	}
	kind, name, _ := strings.Cut(strings.ToLower(p.Missing[0].Source), "/")
	if p.Missing[0].Key != "" {
		return fix, fmt.Sprintf("kubectl edit %s/%s -n %s", kind, name, p.Namespace)
	}
	if kind == "secret" {
		kind += " generic"
	}
	return fix, fmt.Sprintf("kubectl create %s %s -n %s --from-literal=KEY=VALUE", kind, name, p.Namespace)
}

// restartAdvice says how to replace a workload's stale Pods. object is nil unless the owner is a built-in workload.
func restartAdvice(p *problem, object *unstructured.Unstructured, now time.Time) (fix, command string) {
	deletePod := fmt.Sprintf("kubectl delete pod %s -n %s", p.StalePods[0], p.Namespace)
	switch kind := p.owner.GroupKind(); {
	case p.cached:
		return "Give the immutable ConfigMap or Secret a new name. A restart on the same node may get the old data again.", ""
	case workload.StrategyOf(object).Replaces() && !slices.ContainsFunc(p.StalePods, func(pod string) bool { return workload.BelowPartition(object, pod) }):
		return "Restart it.", workload.RestartCommand(object)
	case kind == argoRollout && p.owner.Metadata != nil:
		return "Restart it.", fmt.Sprintf(`kubectl patch rollouts.argoproj.io/%s %s --type=merge -p '{"spec":{"restartAt":"%s"}}'`,
			p.owner.Name, workload.WriteFlags(p.owner.Metadata), now.UTC().Format(time.RFC3339))
	case kind == manifest.Pod && slices.Contains(p.StalePods, p.owner.Name):
		return recreateAdvice(object)
	case kind == manifest.CronJob, kind == manifest.Job:
		return "Let this run end: the next one gets the current values. If it cannot wait, delete its Pod, which counts as a failed attempt.", deletePod
	}
	return "Delete the stale Pods one at a time, so that their controller replaces them.", deletePod
}

// recreateAdvice is for a Pod that has no owner. pod is nil if it could not be read.
func recreateAdvice(pod *unstructured.Unstructured) (fix, command string) {
	// The server refuses to create a Pod with an ephemeral container, and replace would have deleted the Pod by then.
	if pod == nil || len(manifest.MapsAt(manifest.MapAt(pod.Object, "spec"), "ephemeralContainers")) > 0 {
		return "Delete the Pod and create it again from its manifest. No controller will do that.", ""
	}
	return "Recreate the Pod. No controller will do that.",
		fmt.Sprintf("kubectl get pod %s -n %s -o yaml | kubectl replace --force -f -", pod.GetName(), pod.GetNamespace())
}

// managedBy names the tools that deploy an object, with the name that each knows it by.
func managedBy(object metav1.Object) string {
	if object == nil {
		return ""
	}
	var managers []string
	for _, tool := range manifest.OtherTools(object) {
		managers = append(managers, strings.TrimSuffix(tool.Name+" ("+tool.Instance(object)+")", " ()"))
	}
	for _, release := range manifest.Releases(object) {
		managers = append(managers, "kz ("+release+")")
	}
	if len(managers) == 0 && slices.ContainsFunc(manifest.Managers(object), func(entry metav1.ManagedFieldsEntry) bool {
		return slices.Contains([]string{"kubectl", "kubectl-client-side-apply", "kubectl-create", "kubectl-run"}, entry.Manager)
	}) {
		return byKubectl
	}
	return strings.Join(managers, " and ")
}
