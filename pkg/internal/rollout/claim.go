package rollout

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// The scheduler sets this once a Pod needs the claim, and provisioning begins.
const selectedNodeAnnotation = "volume.kubernetes.io/selected-node"

func judgeClaim(v *view, claim *corev1.PersistentVolumeClaim) verdict {
	if claim.Status.Phase == corev1.ClaimBound {
		return done("bound").withoutPods()
	}
	if claim.Status.Phase == corev1.ClaimLost {
		return failed("its volume is gone", "", "restore PersistentVolume/"+claim.Spec.VolumeName+", or recreate the claim")
	}
	if v.eventsRefused {
		return done("pending").unchecked("not bound yet, and its events, which would say why, cannot be read")
	}
	event := v.events.latest(claim.UID, "WaitForFirstConsumer", "WaitForPodScheduled", "ProvisioningFailed", "FailedBinding", "ExternalProvisioning")
	if event == nil {
		return waiting("not bound yet")
	}
	if strings.HasPrefix(event.Reason, "WaitFor") && claim.Annotations[selectedNodeAnnotation] == "" {
		return done("waits for its first Pod").warning("pending until a Pod uses it (WaitForFirstConsumer)")
	}
	found := problem{
		summary: "no volume is bound to it",
		detail:  event.Message,
		next:    "check its StorageClass and provisioner, or create a PersistentVolume that fits",
		grace:   untilTimeout,
	}
	if v.lacksClass(claim, event) {
		found.cause, found.summary, found.grace = causeObject, "its StorageClass does not exist", v.graceForMissing(*claim.Spec.StorageClassName)
		found.next = "name a class from `kubectl get storageclasses`, or create this one"
	}
	return waiting("not bound yet").because(found)
}

func (v *view) lacksClass(claim *corev1.PersistentVolumeClaim, event *corev1.Event) bool {
	class := claim.Spec.StorageClassName
	if class == nil || claim.Spec.VolumeName != "" || !strings.Contains(event.Message, `"`+*class+`" not found`) {
		return false
	}
	// A volume made by hand binds by the class's name alone.
	for ref, object := range v.release.objects {
		if ref.GroupKind() == manifest.Volume && manifest.StringAt(object.Object, "spec", "storageClassName") == *class {
			return false
		}
	}
	return v.release.objects[manifest.Ref{Group: storagev1.GroupName, Kind: "StorageClass", Name: *class}] == nil
}

func judgeLoadBalancer(_ *view, service *corev1.Service) verdict {
	if len(service.Status.LoadBalancer.Ingress) == 0 {
		return done("no address yet").withoutPods().warning("the LoadBalancer has no external address yet")
	}
	return done("has an address").withoutPods()
}
