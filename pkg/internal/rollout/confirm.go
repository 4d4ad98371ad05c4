package rollout

import (
	"context"
	"time"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

// A container without a probe is Ready the moment it starts, even if it is about to crash. The kubelet reports
// the crash at its next relist, once a second. So two relists show each crash in a container's first two seconds.
const (
	twoRelists = 2200 * time.Millisecond
	// They are over at the latest this long after startedAt, which is rounded down to a second.
	twoRelistsAfterStart = 2*time.Second + twoRelists
)

// Confirm looks again, after a pause, at the Pods that [Wait] returned. If one has crashed or is no longer
// Ready, the error is an [*Error]. A Pod that has been deleted is none: its controller makes another.
func Confirm(ctx context.Context, cluster *kube.Cluster, targets []Target, pods []workload.OwnedPod, pause time.Duration) error {
	if pods = mustStayUp(pods); len(pods) == 0 {
		return nil
	}
	if err := kube.Sleep(ctx, pause); err != nil {
		return err
	}
	o := newObserver(cluster, targets, pods)
	o.allowDeletion = true
	failing, err := o.watch(ctx, finalListTimeout, true)
	if failing == nil {
		return err
	}
	return o.report(ctx, "did not stay up", failing)
}

// confirmAt returns when a container that crashes on starting will have been reported, or zero if none is that new.
func confirmAt(pods []workload.OwnedPod, now time.Time) time.Time {
	var wait time.Duration
	for _, pod := range pods {
		for _, status := range workload.ContainerStatuses(pod.Pod) {
			if spec, running := specOf(pod.Pod, status.Name), status.State.Running; running != nil && spec.ReadinessProbe == nil && spec.StartupProbe == nil {
				wait = max(wait, running.StartedAt.Add(twoRelistsAfterStart).Sub(now))
			}
		}
	}
	if wait == 0 {
		return time.Time{}
	}
	return now.Add(min(wait, twoRelists))
}
