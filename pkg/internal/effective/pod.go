package effective

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/configref"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/podio"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

const (
	// The kubelet looks at its containers once a second, so an exec can fail on one that the API shows as running.
	exitReportedWithin = 2 * time.Second
	// An app that cannot stand its new file gets this long to crash on it.
	crashOnReloadWithin = 750 * time.Millisecond
)

// podCheck is the latest that is known of one Pod.
type podCheck struct {
	workload.OwnedPod
	containers []containerCheck
	// filesSettled is when the Pod was first seen with no file behind. From then on the app can reload.
	filesSettled time.Time
	// unknownSecrets is true if it may hold a Secret's value that kz has not read, and so cannot mask.
	unknownSecrets bool
}

type containerCheck struct {
	status corev1.ContainerStatus
	// held is about its variables and files, and answers about what its endpoints say.
	held, answers []finding
}

func (c containerCheck) findings() []finding { return slices.Concat(c.held, c.answers) }

func (p *podCheck) has(test func(finding) bool) bool {
	return slices.ContainsFunc(p.containers, func(c containerCheck) bool {
		return slices.ContainsFunc(c.held, test) || slices.ContainsFunc(c.answers, test)
	})
}

func (p *podCheck) crashShowsIn() time.Duration {
	switch {
	case p.has(func(f finding) bool { return errors.Is(f.unseen, podio.ErrExecFailed) }):
		return exitReportedWithin
	case p.has(func(f finding) bool { return f.justRefreshed }):
		return crashOnReloadWithin
	}
	return 0
}

// checkPod looks into each container of a Pod, and then asks its endpoints.
func (c *checker) checkPod(ctx context.Context, pod *podCheck) {
	last := pod.containers
	pod.containers = nil
	// Ephemeral containers come last, and are no part of the release.
	for i, container := range configref.Containers(&pod.Spec)[:len(pod.Spec.InitContainers)+len(pod.Spec.Containers)] {
		s := c.newSubject(pod.Pod, container)
		pod.unknownSecrets = pod.unknownSecrets || s.status.State.Running != nil && s.secretsMayHaveChanged()
		seen := c.look(ctx, s)
		check := containerCheck{status: s.status, held: s.judgeAll(seen)}
		if last != nil && seen.err != nil && !hasEnded(seen.err) {
			// What was seen to be stale stays so until it is seen again, or its container ends.
			check.held = last[i].held
		}
		pod.containers = append(pod.containers, check)
	}
	if pod.filesSettled.IsZero() && !pod.has(finding.mayCatchUp) {
		pod.filesSettled = time.Now()
	}
	c.askEndpoints(ctx, pod, last)
}

// subject is one container, with all that the API and the last record tell of it.
type subject struct {
	*checker
	pod    *corev1.Pod
	status corev1.ContainerStatus
	values []value
	// previous holds its values as they were declared when this run began.
	previous map[slot]value
	// recorded holds the last record's verdicts. It is nil unless that record saw this very run of the container.
	recorded map[slot]record.Config
}

func (c *checker) newSubject(pod *corev1.Pod, container *corev1.Container) *subject {
	s := &subject{checker: c, pod: pod, status: podio.Container{Pod: pod, Name: container.Name}.Status()}
	s.status.Name = container.Name
	if s.status.State.Terminated != nil {
		return s
	}
	s.values, s.previous = expected(pod, container, c.now), bySlot(expected(pod, container, c.before))
	for _, earlier := range c.earlier[string(pod.UID)].Containers {
		if earlier.Name == container.Name && earlier.ContainerID != "" && earlier.ContainerID == s.status.ContainerID {
			s.recorded = map[slot]record.Config{}
			for _, config := range earlier.Config {
				s.recorded[slot{config.Via, config.Target}] = config
			}
		}
	}
	return s
}

func (p *podCheck) record() record.Pod {
	pod := record.Pod{Namespace: p.Namespace, Name: p.Name, UID: string(p.UID), Workload: p.Workload.String()}
	for _, check := range p.containers {
		container := record.Container{
			Name: check.status.Name, ImageID: check.status.ImageID, ContainerID: check.status.ContainerID,
			Config: []record.Config{},
		}
		for _, f := range check.findings() {
			container.Config = append(container.Config, f.Config)
		}
		pod.Containers = append(pod.Containers, container)
	}
	return pod
}
