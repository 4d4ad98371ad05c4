package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

// Which crash ends the wait. With the kubelet's back-off, they come about 10 s, 30 s and 150 s after the first.
const (
	crashLimit = 3
	// A run that began while the rest of the release was starting may only have lacked a peer.
	crashLimitBesideOthers  = 4
	crashLimitBesideBackend = 6
)

const (
	// After a run this long, the kubelet forgets earlier crashes too.
	healthyRun = 10 * time.Minute
	// A restarted container is believed once it has outlived its last run by the margin, or has run for the most.
	stableMargin, stableAfter = 3 * time.Second, 15 * time.Second
)

// lastRun returns the container's latest run that has ended, or nil.
func lastRun(status corev1.ContainerStatus) *corev1.ContainerStateTerminated {
	return cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
}

// startOf allows for a container that never started, which runtimes date to 1970.
func startOf(run *corev1.ContainerStateTerminated) time.Time {
	if run.StartedAt.Unix() <= 0 {
		return run.FinishedAt.Time
	}
	return run.StartedAt.Time
}

func lengthOf(run *corev1.ContainerStateTerminated) time.Duration {
	return run.FinishedAt.Sub(startOf(run))
}

// crash returns nil unless the container's last run ended when it should not have.
func (v *view) crash(pod *corev1.Pod, status corev1.ContainerStatus) *problem {
	run := lastRun(status)
	if run == nil || status.Ready || run.ExitCode == 0 && runsToCompletion(pod, status.Name) {
		return nil
	}
	if running := status.State.Running; running != nil && v.now.Sub(running.StartedAt.Time) > healthyRun {
		return nil
	}
	found := terminationProblem(pod, status, run)
	if status.State.Running != nil || v.mayNeedSibling(pod, status) || !v.isCrashLoop(pod, run, int(status.RestartCount)+1) {
		found.grace = untilTimeout
	}
	return found
}

// mayNeedSibling reports whether the container's last run began while another container of its Pod was still starting.
// The kubelet starts them side by side, and an app often exits until its proxy answers.
func (v *view) mayNeedSibling(pod *corev1.Pod, status corev1.ContainerStatus) bool {
	if hasStartingContainer(pod) {
		return true
	}
	earlier := v.lastStarting[pod.UID]
	return earlier != nil && slices.ContainsFunc(workload.ContainerStatuses(earlier), func(then corev1.ContainerStatus) bool {
		return then.Name == status.Name && then.RestartCount == status.RestartCount && hasRun(then)
	})
}

// hasStartingContainer reports whether a long-running container is on its way to Ready, and has not crashed.
func hasStartingContainer(pod *corev1.Pod) bool {
	return slices.ContainsFunc(workload.ContainerStatuses(pod), func(status corev1.ContainerStatus) bool {
		waitsForInit := status.State.Waiting != nil && status.State.Waiting.Reason == "PodInitializing"
		return !status.Ready && lastRun(status) == nil && !waitsForInit && !runsToCompletion(pod, status.Name)
	})
}

func (v *view) isCrashLoop(pod *corev1.Pod, run *corev1.ContainerStateTerminated, crashes int) bool {
	if lengthOf(run) > healthyRun || v.release.reconfigured(pod, startOf(run)) {
		return false
	}
	switch {
	case !startOf(run).Before(v.others.startingUntil):
		return crashes >= crashLimit
	case v.release.hasBackendBesides(v.ref):
		return crashes >= crashLimitBesideBackend
	}
	return crashes >= crashLimitBesideOthers
}

// terminationProblem puts the end of a run into plain words.
func terminationProblem(pod *corev1.Pod, status corev1.ContainerStatus, run *corev1.ContainerStateTerminated) *problem {
	found := &problem{
		cause:   causeCrash,
		summary: fmt.Sprintf("the container crashed with exit code %d", run.ExitCode),
		next:    "fix what its log shows; for the whole log, run `" + logsCommand(pod, status) + "`",
	}
	if status.RestartCount > 0 {
		found.detail = fmt.Sprintf("restart count %d", status.RestartCount)
	}
	if state := status.State.Waiting; state != nil && found.detail != "" {
		found.detail = state.Reason + ", " + found.detail
	}
	switch {
	case run.Reason == "OOMKilled":
		found.summary, found.next = "the container ran out of memory (OOMKilled)", "raise its memory limit, or make it use less"
	case run.Reason == "StartError" || run.Reason == "ContainerCannotRun":
		found.summary, found.next = "the container's command cannot be started", "check its command and mounts against the image"
	case run.ExitCode == 0:
		found.summary, found.next = "the container exited with code 0, but has to keep running", "keep its process in the foreground, or make it a Job"
	case run.ExitCode == 137 || run.ExitCode == 143:
		found.summary = fmt.Sprintf("the container was killed (exit code %d)", run.ExitCode)
		if container := specOf(pod, status.Name); container.LivenessProbe != nil || container.StartupProbe != nil {
			found.next = "check its liveness and startup probes, which kill it when they fail"
		}
	}
	return found
}

// recentCrash returns the problem of a Ready Pod that may only be between two crashes. A readiness probe is
// taken at its word, until the container has crashed too often.
func (v *view) recentCrash(pod *corev1.Pod) *problem {
	for _, status := range workload.ContainerStatuses(pod) {
		run, running := status.LastTerminationState.Terminated, status.State.Running
		if run == nil || running == nil || lengthOf(run) > healthyRun {
			continue
		}
		if specOf(pod, status.Name).ReadinessProbe != nil && status.RestartCount < crashLimit {
			continue
		}
		// A start far in the future is a node's wrong clock.
		if age := v.now.Sub(running.StartedAt.Time); age.Abs() < min(lengthOf(run)+stableMargin, stableAfter) {
			found := terminationProblem(pod, status, run)
			found.container, found.grace = status.Name, untilTimeout
			return found
		}
	}
	return nil
}
