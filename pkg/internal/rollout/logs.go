package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/podio"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

const (
	logLines     = 20
	maxLogBytes  = 1 << 20
	maxLineBytes = 2000
	// The kubelet keeps only this much of the end of a termination message, less when a Pod has many containers.
	maxTerminationBytes, maxPodTerminationBytes = 4096, 12 * 1024
)

// addOutput quotes what the container printed, once every Secret that it could have printed is known.
func (r reporter) addOutput(ctx context.Context, each *entry) {
	pod := each.pod
	status := find(workload.ContainerStatuses(pod), func(status corev1.ContainerStatus) bool { return status.Name == each.container })
	if status == nil || !hasRun(*status) {
		_ = podio.LearnSecrets(ctx, r.cluster, pod, time.Time{}, r.secrets) // The runtime's errors can quote a value too.
		return
	}
	if err := podio.LearnSecrets(ctx, r.cluster, pod, earliestStart(*status), r.secrets); err != nil {
		each.withheld = "its log is hidden: " + err.Error()
		return
	}
	if run := lastRun(*status); run != nil {
		each.add("termination message", r.quote(terminationMessage(pod, status.Name, run)))
	}
	latest, err := r.log(ctx, pod, status.Name, false)
	if status.LastTerminationState.Terminated != nil {
		// During a back-off, both are the same run.
		if previous, _ := r.log(ctx, pod, status.Name, true); !slices.Equal(previous, latest) {
			each.add("log of the previous run", previous)
		}
	}
	each.add("log", latest)
	if err != nil {
		each.add("its log cannot be read", r.quote(err.Error()))
	}
}

func (e *entry) add(title string, lines []string) {
	if len(lines) > 0 {
		e.outputs = append(e.outputs, output{title: title, lines: lines})
	}
}

func earliestStart(status corev1.ContainerStatus) time.Time {
	if previous := status.LastTerminationState.Terminated; previous != nil {
		return startOf(previous)
	}
	if run := status.State.Terminated; run != nil {
		return startOf(run)
	}
	return status.State.Running.StartedAt.Time
}

// terminationMessage leaves out what the kubelet may have cut in the middle of a secret.
func terminationMessage(pod *corev1.Pod, container string, run *corev1.ContainerStateTerminated) string {
	if specOf(pod, container).TerminationMessagePolicy == corev1.TerminationMessageFallbackToLogsOnError && run.Reason != "StartError" {
		return "" // The log has it whole.
	}
	if len(run.Message) >= min(maxTerminationBytes, maxPodTerminationBytes/len(workload.ContainerStatuses(pod))) {
		_, rest, _ := strings.Cut(run.Message, "\n")
		return wholeLines(rest)
	}
	return run.Message
}

func (r reporter) log(ctx context.Context, pod *corev1.Pod, container string, previous bool) ([]string, error) {
	// More is read than shown, so that a secret of several lines is still recognised whole.
	options := &corev1.PodLogOptions{Container: container, Previous: previous, TailLines: new(int64(5 * logLines)), LimitBytes: new(int64(maxLogBytes))}
	body, err := r.cluster.Typed.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options).Do(ctx).Raw()
	if err != nil {
		return nil, err
	}
	text := string(body)
	if len(text) >= maxLogBytes {
		text = wholeLines(text)
	}
	return r.quote(text), nil
}

func wholeLines(text string) string { return text[:strings.LastIndexByte(text, '\n')+1] }

// quote returns the last lines of a text, masked. It never cuts one: half a secret would escape a later redactor.
func (r reporter) quote(text string) []string {
	var lines []string
	for line := range strings.Lines(strings.TrimRight(r.secrets.String(text), "\r\n")) {
		if line = strings.TrimRight(line, "\r\n"); len(line) > maxLineBytes {
			line = fmt.Sprintf("(a line of %d bytes)", len(line))
		}
		lines = append(lines, line)
	}
	return lines[max(0, len(lines)-logLines):]
}
