package diff

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	podresources "k8s.io/component-helpers/resource"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/configref"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Demand is what a release asks of each namespace.
type Demand map[string]*namespaceDemand

type namespaceDemand struct {
	before, after, surge corev1.ResourceList
}

// Measure adds up what the entries need in each namespace where the change alters that, if only for a while.
func Measure(entries []*changeset.Entry) Demand {
	demand := Demand{}
	for _, entry := range entries {
		if entry.Action != record.Unchanged && (workload.PodCount(entry.Live) > 0 || workload.PodCount(entry.Result) > 0 || entry.Is(manifest.Claim)) {
			demand[entry.Ref.Namespace] = &namespaceDemand{before: corev1.ResourceList{}, after: corev1.ResourceList{}, surge: corev1.ResourceList{}}
		}
	}
	for _, entry := range entries {
		if total := demand[entry.Ref.Namespace]; total != nil {
			addNeeds(total.before, entry.Live, workload.PodCount(entry.Live))
			addNeeds(total.after, entry.Result, workload.PodCount(entry.Result))
			if extra := surge(entry); extra > 0 {
				addNeeds(total.surge, entry.Result, extra)
			}
		}
	}
	return demand
}

// Namespaces returns those that the demand is on, in order.
func (d Demand) Namespaces() []string { return slices.Sorted(maps.Keys(d)) }

// Against sets the demand beside the namespaces' quotas.
func (d Demand) Against(quotas []corev1.ResourceQuota) []record.Capacity {
	var rows []record.Capacity
	for _, namespace := range d.Namespaces() {
		total := d[namespace]
		names := slices.AppendSeq(slices.Collect(maps.Keys(total.before)), maps.Keys(total.after))
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			before, after, peak := total.before[name], total.after[name], total.after[name].DeepCopy()
			peak.Add(total.surge[name])
			row := record.Capacity{
				Namespace: namespace, Resource: string(name), Before: before.String(), After: after.String(), Peak: peak.String(),
			}
			if quota, free, ok := tightest(quotas, namespace, name); ok {
				free.Add(before)
				row.Quota, row.Available, row.Exceeded = quota, free.String(), peak.Cmp(free) > 0
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// tightest returns the quota that leaves least of a resource unused. One with scopes covers only some Pods.
func tightest(quotas []corev1.ResourceQuota, namespace string, name corev1.ResourceName) (quota string, least resource.Quantity, ok bool) {
	synonym := map[corev1.ResourceName]corev1.ResourceName{
		corev1.ResourceRequestsCPU: corev1.ResourceCPU, corev1.ResourceRequestsMemory: corev1.ResourceMemory, corev1.ResourcePods: "count/pods",
	}[name]
	for _, candidate := range quotas {
		if candidate.Namespace != namespace || len(candidate.Spec.Scopes) > 0 || candidate.Spec.ScopeSelector != nil {
			continue
		}
		for _, key := range []corev1.ResourceName{name, synonym} {
			hard, limited := candidate.Spec.Hard[key]
			free := hard.DeepCopy()
			if free.Sub(candidate.Status.Used[key]); limited && (!ok || free.Cmp(least) < 0) {
				quota, least, ok = candidate.Name, free, true
			}
		}
	}
	return quota, least, ok
}

func addNeeds(total corev1.ResourceList, object *unstructured.Unstructured, pods int64) {
	add := func(name corev1.ResourceName, each resource.Quantity, count int64) {
		sum := each.DeepCopy()
		sum.Mul(count)
		sum.Add(total[name])
		total[name] = sum
	}
	if object != nil && manifest.RefOf(object).GroupKind() == manifest.Claim {
		add(corev1.ResourceRequestsStorage, storage(object.Object), 1)
	}
	if pods == 0 {
		return
	}
	template := workload.Template(object)
	if template == nil {
		return
	}
	add(corev1.ResourcePods, resource.MustParse("1"), pods)
	pod := &corev1.Pod{Spec: withDefaultRequests(template.Spec)}
	for name, amount := range podresources.PodRequests(pod, podresources.PodResourcesOptions{}) {
		add("requests."+name, amount, pods)
	}
	for name, amount := range podresources.PodLimits(pod, podresources.PodResourcesOptions{}) {
		add("limits."+name, amount, pods)
	}
	for _, claim := range manifest.MapsAt(manifest.MapAt(object.Object, "spec"), "volumeClaimTemplates") {
		add(corev1.ResourceRequestsStorage, storage(claim), pods)
	}
}

// withDefaultRequests gives a container that has only a limit the same request, as the server does for a Pod.
func withDefaultRequests(spec corev1.PodSpec) corev1.PodSpec {
	for _, container := range configref.Containers(&spec) {
		requests := corev1.ResourceList{}
		maps.Copy(requests, container.Resources.Limits)
		maps.Copy(requests, container.Resources.Requests)
		container.Resources.Requests = requests
	}
	return spec
}

func storage(claim map[string]any) resource.Quantity {
	amount, _ := resource.ParseQuantity(fmt.Sprint(manifest.MapAt(claim, "spec", "resources", "requests")["storage"]))
	return amount
}

// surge returns how many extra Pods a Deployment's rolling update may start.
func surge(entry *changeset.Entry) int64 {
	if !entry.Is(manifest.Deployment) || entry.Action != record.Update || !workload.ReplacesPods(entry.Live, entry.Result) ||
		workload.StrategyOf(entry.Result) == workload.Recreate || workload.PodCount(entry.Result) == 0 {
		return 0
	}
	limit := intstr.FromString("25%")
	if declared := manifest.MapAt(entry.Result.Object, "spec", "strategy", "rollingUpdate")["maxSurge"]; declared != nil {
		limit = intstr.Parse(fmt.Sprint(declared))
	}
	extra, _ := intstr.GetScaledValueFromIntOrPercent(&limit, int(workload.PodCount(entry.Result)), true)
	return int64(extra)
}
