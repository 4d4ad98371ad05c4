package health

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/effective"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Flux undoes what any other field manager of kubectl writes, which would roll the Pods a second time.
const fluxFieldManager = "flux-client-side-apply"

var argoRollout = schema.GroupKind{Group: "argoproj.io", Kind: "Rollout"}

// fault is what is wrong with the Pods of one workload.
type fault struct {
	// namespace is that of the Pods. Their top owner may have none.
	namespace string
	stalePods []string
	missing   []record.Missing
	// cached is true if kubelets may give new Pods the stale values too.
	cached bool
}

type faultKey struct {
	owner     manifest.Ref
	namespace string
}

// findFaults groups a check's findings by workload. failure may be nil.
func findFaults(failure *effective.Error, missing []effective.Missing) map[faultKey]*fault {
	faults := map[faultKey]*fault{}
	faultOf := func(owner manifest.Ref, namespace string) *fault {
		key := faultKey{owner, namespace}
		faults[key] = cmp.Or(faults[key], &fault{namespace: namespace})
		return faults[key]
	}
	for _, group := range cmp.Or(failure, &effective.Error{}).Groups {
		if group.IsStale() {
			f := faultOf(group.Workload, group.Namespace)
			f.stalePods, f.cached = append(f.stalePods, group.Pods...), f.cached || group.IsCached()
		}
	}
	for _, m := range missing {
		f := faultOf(m.Workload, m.Source.Namespace)
		i := slices.IndexFunc(f.missing, func(other record.Missing) bool { return other.Source == m.Source.String() && other.Key == m.Key })
		if i < 0 {
			i, f.missing = len(f.missing), append(f.missing, record.Missing{Source: m.Source.String(), Key: m.Key})
		}
		f.missing[i].Pods = append(f.missing[i].Pods, m.Pod)
	}
	for _, f := range faults {
		f.stalePods = slices.Compact(slices.Sorted(slices.Values(f.stalePods)))
	}
	return faults
}

// problems says what to do about each fault. Pods that could not start again come first.
func (c *Checker) problems(ctx context.Context, faults map[faultKey]*fault, owners map[manifest.Ref]workload.Owner) []record.Problem {
	keys := slices.SortedFunc(maps.Keys(faults), func(a, b faultKey) int {
		return cmp.Or(min(len(faults[b].missing), 1)-min(len(faults[a].missing), 1), cmp.Compare(a.namespace, b.namespace), a.owner.Compare(b.owner))
	})
	problems := make([]record.Problem, len(keys))
	kube.Each(keys, func(i int, key faultKey) {
		f, owner := faults[key], owners[key.owner]
		problem := record.Problem{
			Namespace: f.namespace, Workload: owner.String(), ManagedBy: managedBy(owner.Metadata), StalePods: f.stalePods, Missing: f.missing,
		}
		if len(f.missing) > 0 {
			problem.Fix, problem.Command = restoreAdvice(f)
		} else {
			var object *unstructured.Unstructured
			if kind := owner.GroupKind(); slices.Contains(workload.Kinds(), kind) && owner.Metadata != nil {
				object, _ = c.Cluster.Get(ctx, kube.BuiltIn(kind), owner.Namespace, owner.Name) // Without it, the advice is to delete Pods.
			}
			problem.Fix, problem.Command = restartAdvice(f, owner, object, time.Now())
		}
		problems[i] = problem
	})
	return problems
}

func restoreAdvice(f *fault) (fix, command string) {
	fix = "Restore what is missing, or remove the reference to it. Do not restart the Pods before that."
	kind, name, _ := strings.Cut(strings.ToLower(f.missing[0].Source), "/")
	if f.missing[0].Key != "" {
		return fix, fmt.Sprintf("kubectl edit %s/%s -n %s", kind, name, f.namespace)
	}
	if kind == "secret" {
		kind += " generic"
	}
	return fix, fmt.Sprintf("kubectl create %s %s -n %s --from-literal=KEY=VALUE", kind, name, f.namespace)
}

// restartAdvice says how to replace a workload's stale Pods. object is nil unless the owner is a built-in workload.
func restartAdvice(f *fault, owner workload.Owner, object *unstructured.Unstructured, now time.Time) (fix, command string) {
	flags := "-n " + f.namespace
	if owner.Metadata != nil && slices.ContainsFunc(manifest.OtherTools(owner.Metadata), func(t manifest.Tool) bool { return t.Name == "Flux" }) {
		flags += " --field-manager=" + fluxFieldManager
	}
	deletePod := fmt.Sprintf("kubectl delete pod %s -n %s", f.stalePods[0], f.namespace)
	switch kind := owner.GroupKind(); {
	case f.cached:
		return "Give the immutable ConfigMap or Secret a new name. A restart on the same node may get the old data again.", ""
	case workload.StrategyOf(object).Replaces() && !slices.ContainsFunc(f.stalePods, func(pod string) bool { return workload.BelowPartition(object, pod) }):
		return "Restart it.", fmt.Sprintf("kubectl rollout restart %s/%s %s", strings.ToLower(kind.Kind), owner.Name, flags)
	case kind == argoRollout && owner.Metadata != nil:
		return "Restart it.", fmt.Sprintf(`kubectl patch rollouts.argoproj.io/%s %s --type=merge -p '{"spec":{"restartAt":"%s"}}'`,
			owner.Name, flags, now.UTC().Format(time.RFC3339))
	case kind == manifest.Pod:
		return "Recreate the Pod. No controller will do that.",
			fmt.Sprintf("kubectl get pod %s -n %s -o yaml | kubectl replace --force -f -", owner.Name, f.namespace)
	case kind == manifest.CronJob, kind == manifest.Job:
		return "Let this run end: the next one gets the current values. If it cannot wait, delete its Pod, which counts as a failed try.", deletePod
	}
	return "Delete the stale Pods one at a time, so that their controller replaces them.", deletePod
}

// managedBy names the tools that deploy an object, with the name that each knows it by.
func managedBy(object metav1.Object) string {
	if object == nil {
		return ""
	}
	labels, annotations := object.GetLabels(), object.GetAnnotations()
	application, _, _ := strings.Cut(annotations["argocd.argoproj.io/tracking-id"], ":")
	names := map[string]string{
		"Helm":    annotations["meta.helm.sh/release-name"],
		"Argo CD": cmp.Or(application, labels["argocd.argoproj.io/instance"]),
		"Flux":    cmp.Or(labels["kustomize.toolkit.fluxcd.io/name"], labels["helm.toolkit.fluxcd.io/name"]),
	}
	var managers []string
	for _, tool := range manifest.OtherTools(object) {
		managers = append(managers, strings.TrimSuffix(tool.Name+" ("+names[tool.Name]+")", " ()"))
	}
	for _, release := range manifest.Releases(object) {
		managers = append(managers, "kz ("+release+")")
	}
	if len(managers) == 0 && slices.ContainsFunc(manifest.Managers(object), func(entry metav1.ManagedFieldsEntry) bool {
		return slices.Contains([]string{"kubectl", "kubectl-client-side-apply", "kubectl-create", "kubectl-run"}, entry.Manager)
	}) {
		return "kubectl"
	}
	return strings.Join(managers, " and ")
}
