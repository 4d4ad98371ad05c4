package rollout

import (
	"regexp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

var (
	exceededQuota  = regexp.MustCompile(`exceeded quota: ([^,]+), requested: (\S+), used:`)
	missingAccount = regexp.MustCompile(`serviceaccount "([^"]+)" not found`)
	// Anything else, such as a webhook that is down, says nothing about the Pod.
	finalRefusal = regexp.MustCompile(`is forbidden|is invalid|denied the request|denied request`)
)

// replicaFailure reads a ReplicaSet's own condition: its Deployment's may be a copy from an old revision.
func (v *view) replicaFailure(conditions []appsv1.ReplicaSetCondition, makesRoom bool) []problem {
	refused := find(conditions, func(condition appsv1.ReplicaSetCondition) bool {
		return condition.Type == appsv1.ReplicaSetReplicaFailure && condition.Reason == "FailedCreate"
	})
	if refused == nil {
		return nil
	}
	return []problem{v.refusal(refused.Message, refused.LastTransitionTime.Time, makesRoom)}
}

// failedCreate is for the kinds that report a refused Pod only in an event, which may be about an earlier template.
func (v *view) failedCreate(makesRoom bool) []problem {
	event := v.events.latest(v.applied.GetUID(), "FailedCreate")
	if event == nil {
		return nil
	}
	at := lastSeen(event)
	if at.Before(manifest.LastWrite(v.applied)) ||
		slices.ContainsFunc(v.ownPods(), func(pod *corev1.Pod) bool { return pod.CreationTimestamp.After(at) }) {
		return nil
	}
	return []problem{v.refusal(event.Message, at, makesRoom)}
}

func (v *view) refusal(message string, at time.Time, makesRoom bool) problem {
	found := problem{
		cause:   causeRefused,
		summary: "the server refuses its Pods",
		detail:  message,
		next:    "change the Pod template so that it is admitted",
		grace:   untilTimeout,
	}
	quota, account := exceededQuota.FindStringSubmatch(message), missingAccount.FindStringSubmatch(message)
	switch {
	case quota != nil:
		found.cause, found.summary = causeQuota, "ResourceQuota/"+quota[1]+" has no room for its Pods"
		found.next = "raise the quota or ask for less; if only the surge does not fit, allow maxUnavailable: 1"
		if !makesRoom {
			found.grace = v.graceForQuota()
		}
	case account != nil:
		found.absent = manifest.NewRef(manifest.ServiceAccount, v.ref.Namespace, account[1])
		found.summary, found.next = found.absent.String()+" does not exist", "add it to the overlay, or correct serviceAccountName"
		// The default account of a new namespace comes by itself.
		if account[1] != "default" {
			found.grace = v.graceForMissing(account[1])
		}
	case finalRefusal.MatchString(message) && !kube.IsQuotaUncounted(message) && !v.release.admissionChanged(at):
		found.grace = shortGrace
	}
	return found
}

func (v *view) graceForQuota() time.Duration {
	draining := slices.ContainsFunc(v.ownPods(), func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	switch {
	case draining || v.others.draining || v.others.starting:
		return untilTimeout
	case v.others.drained || count(v.live, "status", "replicas") < count(v.applied, "status", "replicas"):
		return longGrace // A quota goes on counting a Pod for some time after it has gone.
	}
	return shortGrace
}

// admissionChanged reports whether the release has changed what Pods are admitted since a moment.
func (r *release) admissionChanged(after time.Time) bool {
	for ref, object := range r.objects {
		switch ref.GroupKind() {
		case manifest.Namespace, manifest.LimitRange, manifest.Quota, manifest.PriorityClass, manifest.RuntimeClass:
			if manifest.LastWrite(object).After(after) {
				return true
			}
		}
	}
	return false
}
