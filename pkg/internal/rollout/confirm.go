package rollout

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

const (
	// A container without a probe is Ready the moment it starts, even if it is about to crash. It gets this long
	// to do so, which keeps a healthy ship within a second of its last Pod.
	probation = 750 * time.Millisecond
	// A start is stamped in whole seconds, by another clock, and reported up to a second later.
	justStarted = 3 * time.Second
)

// Confirm looks again, after a pause, at the Pods that [Wait] returned. If one has crashed or is no longer
// Ready, the error is an [*Error]. A Pod that has been deleted is none: its controller makes another.
func Confirm(ctx context.Context, cluster *kube.Cluster, targets []Target, pods []workload.OwnedPod, pause time.Duration) error {
	if len(pods) == 0 {
		return nil
	}
	if err := kube.Sleep(ctx, pause); err != nil {
		return err
	}
	o := newObserver(cluster, targets, pods)
	o.lenient = true
	blamed, err := o.watch(ctx, lastLookLimit, true)
	if blamed == nil {
		return err
	}
	return o.report(ctx, "did not stay up", blamed)
}

// endOfProbation returns when a container that crashes on starting will have done so, or zero if none is that new.
func endOfProbation(pods []workload.OwnedPod, now time.Time) time.Time {
	for _, pod := range pods {
		if slices.ContainsFunc(containerStatuses(pod.Pod), func(status corev1.ContainerStatus) bool {
			spec, running := specOf(pod.Pod, status.Name), status.State.Running
			return running != nil && now.Sub(running.StartedAt.Time) < justStarted && spec.ReadinessProbe == nil && spec.StartupProbe == nil
		}) {
			return now.Add(probation)
		}
	}
	return time.Time{}
}
