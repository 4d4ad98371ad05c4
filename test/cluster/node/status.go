package node

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
)

const deadlineMessage = "Pod was active on the node longer than the specified deadline"

// publish sends what changed in the Pod's status. The UID keeps it from a successor of the same name.
func (p *pod) publish(ctx context.Context) error {
	status := p.status()
	if equality.Semantic.DeepEqual(status, p.published) {
		return nil
	}
	before, err := json.Marshal(corev1.Pod{Status: p.published})
	if err != nil {
		return err
	}
	after, err := json.Marshal(corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: p.object.UID}, Status: status})
	if err != nil {
		return err
	}
	patch, err := strategicpatch.CreateTwoWayMergePatch(before, after, corev1.Pod{})
	if err != nil {
		return err
	}
	pods := p.node.client.CoreV1().Pods(p.object.Namespace)
	if _, err := pods.Patch(ctx, p.object.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status"); err != nil {
		return err
	}
	p.published = status
	return nil
}

func (p *pod) status() corev1.PodStatus {
	status := corev1.PodStatus{Phase: p.phase(), StartTime: &p.startTime, HostIP: hostIP, HostIPs: []corev1.HostIP{{IP: hostIP}}}
	if p.network != nil {
		status.PodIP, status.PodIPs = p.ip, []corev1.PodIP{{IP: p.ip}}
	}
	if p.expired {
		status.Reason, status.Message = "DeadlineExceeded", deadlineMessage
	}
	for _, c := range p.containers {
		own := c.status(p.defaultWaitingReason())
		if c.current != nil && p.runtimeName() == containerd2 {
			own.User = &corev1.ContainerUser{Linux: &corev1.LinuxContainerUser{UID: int64(c.current.user.UID), GID: int64(c.current.user.GID)}}
		}
		switch c.kind {
		case initKind, sidecarKind:
			status.InitContainerStatuses = append(status.InitContainerStatuses, own)
		case regularKind:
			status.ContainerStatuses = append(status.ContainerStatuses, own)
		case ephemeralKind:
			status.EphemeralContainerStatuses = append(status.EphemeralContainerStatuses, own)
		}
	}
	slices.SortFunc(status.ContainerStatuses, func(a, b corev1.ContainerStatus) int { return strings.Compare(a.Name, b.Name) })
	status.Conditions = p.conditions(status.Phase)
	return status
}

func (p *pod) defaultWaitingReason() string {
	if len(p.latest.Load().Spec.InitContainers) > 0 {
		return "PodInitializing"
	}
	return "ContainerCreating"
}

func (c *container) status(defaultReason string) corev1.ContainerStatus {
	status := corev1.ContainerStatus{
		Name: c.spec.Name, Image: c.spec.Image, RestartCount: c.restarts,
		Ready: c.ready(), Started: new(c.running() && c.current.started.Load()),
	}
	if c.current == nil {
		status.State.Waiting = waiting(defaultReason, "")
	} else {
		status.ContainerID, status.Image, status.ImageID = c.current.containerID(), c.current.image.name, c.current.image.id
	}
	if last := c.lastRun(); last != nil {
		status.LastTerminationState.Terminated = last.exit
	}
	switch {
	case c.waiting != nil:
		status.State.Waiting = c.waiting
	case c.running():
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: c.current.startedAt}
	case c.exited():
		status.State.Terminated = c.current.exit
	}
	return status
}

// lastRun is the run in lastState: while a container waits to restart, that is its latest.
func (c *container) lastRun() *run {
	if c.waiting != nil {
		return c.current
	}
	return c.previous
}

func (c *container) ready() bool {
	if c.kind == initKind {
		return c.succeeded()
	}
	return c.kind != ephemeralKind && c.running() && c.current.started.Load() && c.current.ready.Load()
}

// outcome is the phase that the Pod will end in by itself, or empty while it has work left.
func (p *pod) outcome() corev1.PodPhase {
	if p.expired {
		return corev1.PodFailed
	}
	outcome := corev1.PodSucceeded
	for _, c := range p.containers {
		finished := c.finished(p.object.Spec.RestartPolicy)
		switch {
		case c.kind == initKind && finished && !c.succeeded():
			return corev1.PodFailed
		case c.kind == regularKind && !finished:
			return ""
		case c.kind == regularKind && !c.succeeded():
			outcome = corev1.PodFailed
		}
	}
	return outcome
}

func (p *pod) phase() corev1.PodPhase {
	regular := func(test func(*container) bool) bool {
		return slices.ContainsFunc(p.containers, func(c *container) bool { return c.kind == regularKind && test(c) })
	}
	over := (p.object.DeletionTimestamp != nil || p.outcome() != "") && !p.anyRunning(initKind, sidecarKind, regularKind)
	switch {
	case over && (p.expired || regular(func(c *container) bool { return !c.succeeded() })):
		return corev1.PodFailed
	case over:
		return corev1.PodSucceeded
	case regular(func(c *container) bool { return c.current == nil }):
		return corev1.PodPending
	default:
		return corev1.PodRunning
	}
}

func (p *pod) conditions(phase corev1.PodPhase) []corev1.PodCondition {
	var incomplete, unready []string
	for _, c := range p.containers {
		if !c.letsNextStart() {
			incomplete = append(incomplete, c.spec.Name)
		}
		if (c.kind == regularKind || c.kind == sidecarKind) && !c.ready() {
			unready = append(unready, c.spec.Name)
		}
	}
	initialized := conditionUnless(incomplete, "ContainersNotInitialized", "containers with incomplete status: %s")
	containersReady := conditionUnless(unready, "ContainersNotReady", "containers with unready status: %s")
	sandbox := corev1.PodCondition{Status: corev1.ConditionFalse}
	switch {
	case phase == corev1.PodSucceeded:
		initialized.Reason = "PodCompleted"
		containersReady = corev1.PodCondition{Status: corev1.ConditionFalse, Reason: "PodCompleted"}
	case phase == corev1.PodFailed:
		containersReady = corev1.PodCondition{Status: corev1.ConditionFalse, Reason: "PodFailed"}
	case p.network != nil:
		sandbox.Status = corev1.ConditionTrue
	}
	ready := containersReady
	if ready.Status == corev1.ConditionTrue {
		ready = conditionUnless(p.closedGates(), "ReadinessGatesNotReady", "readiness gates that are not True: %s")
	}
	return []corev1.PodCondition{
		p.dated(corev1.PodReadyToStartContainers, sandbox), p.dated(corev1.PodInitialized, initialized),
		p.dated(corev1.PodReady, ready), p.dated(corev1.ContainersReady, containersReady),
	}
}

func (p *pod) closedGates() []string {
	var closed []string
	for _, gate := range p.object.Spec.ReadinessGates {
		if !slices.ContainsFunc(p.object.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == gate.ConditionType && c.Status == corev1.ConditionTrue
		}) {
			closed = append(closed, string(gate.ConditionType))
		}
	}
	return closed
}

func conditionUnless(culprits []string, reason, format string) corev1.PodCondition {
	if len(culprits) == 0 {
		return corev1.PodCondition{Status: corev1.ConditionTrue}
	}
	return corev1.PodCondition{Status: corev1.ConditionFalse, Reason: reason, Message: fmt.Sprintf(format, culprits)}
}

// dated names a condition, and keeps its time of transition while its status stays.
func (p *pod) dated(name corev1.PodConditionType, condition corev1.PodCondition) corev1.PodCondition {
	condition.Type, condition.LastTransitionTime = name, metav1.Now()
	for _, old := range p.published.Conditions {
		if old.Type == name && old.Status == condition.Status {
			condition.LastTransitionTime = old.LastTransitionTime
		}
	}
	return condition
}
