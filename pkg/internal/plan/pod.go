package plan

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

const quotaExceeded = "exceeded quota"

// makesNewPods reports whether the write gives a workload a Pod template that the server has not seen a Pod of.
func makesNewPods(entry *changeset.Entry, result *unstructured.Unstructured) bool {
	if workload.RawTemplate(entry.Desired) == nil || entry.Is(manifest.Pod, manifest.PodTemplate) {
		return false
	}
	return workload.TemplateChanged(entry.Live, result)
}

// startPodDryRun returns a function that waits for the answer of [Planner.dryRunPod]. Where the overlay plainly changes
// a live template, the question is sent at once, beside the workload's own. Otherwise it is sent when asked for.
func (p *Planner) startPodDryRun(ctx context.Context, entry *changeset.Entry) (answer func() error) {
	differs := func(declared, live any) bool {
		text, isText := declared.(string)
		return isText && text != "" && text != live
	}
	if entry.Live == nil || entry.AsLastShipped || p.Options.CompareOnly || !makesNewPods(entry, entry.Desired) ||
		!anyField(workload.RawTemplate(entry.Desired), workload.RawTemplate(entry.Live), differs) {
		return func() error { return p.dryRunPod(ctx, entry.Ref.Namespace, podOf(entry)) }
	}
	pod := podOf(entry)
	answer = sync.OnceValue(func() error { return p.dryRunPod(ctx, entry.Ref.Namespace, pod) })
	go answer() //nolint:errcheck // The caller reads it.
	return answer
}

// dryRunPod asks whether a workload's Pods will be let in. The server accepts a workload either way.
func (p *Planner) dryRunPod(ctx context.Context, namespace string, pod *corev1.Pod) error {
	if pod == nil {
		return nil
	}
	_, err := p.Cluster.Typed.CoreV1().Pods(namespace).
		Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: p.manager()})
	return err
}

// podOf makes a Pod as the workload's controller would.
func podOf(entry *changeset.Entry) *corev1.Pod {
	template := workload.Template(entry.WithoutNulls())
	if template == nil {
		return nil
	}
	controller := workload.PodController(entry.Ref.GroupKind())
	pod := &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		GenerateName: entry.Ref.Name + "-", Labels: template.Labels, Annotations: template.Annotations,
		// Some admission policies refuse a Pod that has no controller.
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: controller.WithVersion("v1").GroupVersion().String(), Kind: controller.Kind,
			Name: entry.Ref.Name, UID: "00000000-0000-0000-0000-000000000000", Controller: new(true),
		}},
	}}
	for _, claim := range manifest.MapsAt(manifest.MapAt(entry.Desired.Object, "spec"), "volumeClaimTemplates") {
		name := manifest.StringAt(claim, "metadata", "name")
		pod.Spec.Volumes = append(
			slices.DeleteFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == name }),
			corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name + "-" + entry.Ref.Name + "-0"},
			}})
	}
	return pod
}

// podDependencies returns the objects that admission looks up for a workload's Pod.
func podDependencies(entry *changeset.Entry) []manifest.Ref {
	spec := manifest.MapAt(workload.RawTemplate(cmp.Or(entry.Desired, entry.Live)), "spec")
	if spec == nil {
		return nil
	}
	return []manifest.Ref{
		manifest.NewRef(manifest.ServiceAccount, entry.Ref.Namespace, workload.ServiceAccountOf(spec)),
		manifest.NewRef(manifest.PriorityClass, "", manifest.StringAt(spec, "priorityClassName")),
		manifest.NewRef(manifest.RuntimeClass, "", manifest.StringAt(spec, "runtimeClassName")),
	}
}

// checkPod refuses a workload whose Pods will be refused, unless that may no longer hold when they are made.
func (p *Plan) checkPod(entry *changeset.Entry, err error) {
	cause := causeOf(err)
	switch _, missing := missingPermission(err); {
	case missing:
		p.notChecked("whether new Pods will be admitted: you may not create Pods, even as a dry-run")
	case lacksDefaultAccount(err):
		p.notChecked("whether new Pods will be admitted: the namespace has no default ServiceAccount yet")
	case lacksRoom(err):
		p.warnf("%s: there is no room for another Pod until an old one goes: %s", entry.Ref, cause)
	default:
		p.refuse(entry, "its Pods will be refused: "+cause, "")
	}
}

func lacksDefaultAccount(err error) bool {
	return err != nil && strings.Contains(err.Error(), `serviceaccount "default" not found`)
}

func lacksRoom(err error) bool {
	return err != nil && (strings.Contains(err.Error(), quotaExceeded) || kube.IsQuotaUncounted(err.Error()))
}
