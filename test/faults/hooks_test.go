package faults

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

const (
	hook       = "Job/migrate"
	secondWave = "ConfigMap/announcement"
)

// checkPhases is checkShip for an overlay with a hook and two waves. The next ship starts while the hook may be running.
func (tr *trial) checkPhases() {
	tr.checkRun()
	if job, err := tr.harness.Client.BatchV1().Jobs(tr.Namespace).Get(tr.t.Context(), "migrate", metav1.GetOptions{}); err != nil || job.Status.Succeeded == 0 {
		for name, object := range tr.after {
			if name != hook && object != tr.before[name] {
				tr.t.Errorf("%s was written, though the hook has not succeeded", name)
			}
		}
	}
	if written := tr.after[secondWave].uid != ""; written && tr.unwell != nil || !written && tr.exitCode == 0 {
		tr.t.Errorf("the second wave is written: %t; the first is unwell: %v", written, tr.unwell)
	}
	tr.checkNextShipConverges("ordered")
}

// watchHooks fails the trial if two runs of the hook overlap, or one is cut short.
func (tr *trial) watchHooks() {
	ctx, stop := context.WithCancel(tr.t.Context())
	pods, err := tr.harness.Client.CoreV1().Pods(tr.Namespace).Watch(ctx, metav1.ListOptions{LabelSelector: "job-name=migrate", ResourceVersion: "0"})
	harness.Must(tr.t, err)
	var (
		watching sync.WaitGroup
		fault    error
	)
	watching.Go(func() { fault = overlapIn(pods.ResultChan()) })
	tr.t.Cleanup(func() {
		stop()
		watching.Wait()
		harness.Must(tr.t, fault)
	})
}

func overlapIn(events <-chan watch.Event) error {
	running := map[string]bool{}
	for event := range events {
		switch pod, ok := event.Object.(*corev1.Pod); {
		case !ok:
		case pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed:
			delete(running, pod.Name)
		case pod.DeletionTimestamp != nil:
			return fmt.Errorf("the hook's Pod %s was deleted before its end", pod.Name)
		default:
			if running[pod.Name] = true; len(running) > 1 {
				return fmt.Errorf("two runs of the hook overlap: %v", running)
			}
		}
	}
	return nil
}
