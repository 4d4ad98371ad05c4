package node

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	firstBackOff   = 10 * time.Second
	longestBackOff = 5 * time.Minute
)

type kind int

const (
	initKind kind = iota
	sidecarKind
	regularKind
	ephemeralKind
)

// container is one entry of a Pod's spec, over all of its runs.
type container struct {
	spec      corev1.Container
	kind      kind
	fieldPath string
	target    string // the container whose processes an ephemeral one sees

	current, previous *run
	restarts          int32
	hasStarted        bool                          // a sidecar holds up the Pod only until its first start
	waiting           *corev1.ContainerStateWaiting // why the next run has not begun
	nextTry, nextPull time.Time
	crashDelay        time.Duration
	pullDelay         time.Duration
}

func declaredContainers(spec *corev1.PodSpec) []*container {
	var all []*container
	add := func(field string, kind kind, declared corev1.Container, target string) {
		all = append(all, &container{spec: declared, kind: kind, target: target, fieldPath: "spec." + field + "{" + declared.Name + "}"})
	}
	for _, declared := range spec.InitContainers {
		if declared.RestartPolicy != nil && *declared.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			add("initContainers", sidecarKind, declared, "")
		} else {
			add("initContainers", initKind, declared, "")
		}
	}
	for _, declared := range spec.Containers {
		add("containers", regularKind, declared, "")
	}
	for _, declared := range spec.EphemeralContainers {
		add("ephemeralContainers", ephemeralKind, corev1.Container(declared.EphemeralContainerCommon), declared.TargetContainerName)
	}
	return all
}

func (c *container) running() bool   { return c.current != nil && c.current.exit == nil }
func (c *container) exited() bool    { return c.current != nil && c.current.exit != nil }
func (c *container) succeeded() bool { return c.exited() && c.current.exit.ExitCode == 0 }

// noticeExits takes up the exits that a relist has shown, and reports whether there was one.
// When the kubelet stops a Pod itself, it does not wait for a relist.
func (p *pod) noticeExits() (noticed bool) {
	for _, c := range p.containers {
		if c.running() {
			if exited := c.current.exitedAt.Load(); exited != nil && (!p.killAt.IsZero() || p.due(relistAfter(*exited))) {
				c.current.noticeExit(*exited)
				noticed = true
			}
		}
		c.hasStarted = c.hasStarted || c.running() && c.current.started.Load()
	}
	return noticed
}

// letsNextStart reports whether the containers after this one may start.
func (c *container) letsNextStart() bool {
	switch c.kind {
	case initKind:
		return c.succeeded()
	case sidecarKind:
		return c.hasStarted
	default:
		return true
	}
}

// finished reports whether the container has run and will not run again.
func (c *container) finished(policy corev1.RestartPolicy) bool {
	switch {
	case !c.exited() || c.kind == sidecarKind:
		return false
	case c.kind == ephemeralKind || policy == corev1.RestartPolicyNever:
		return true
	default:
		return c.succeeded() && (c.kind == initKind || policy == corev1.RestartPolicyOnFailure)
	}
}

// tend starts the container if a run is due, and reports whether it did.
func (p *pod) tend(ctx context.Context, c *container) bool {
	if c.running() || c.finished(p.object.Spec.RestartPolicy) || !p.due(c.nextTry) || c.exited() && p.backingOff(c) {
		return false
	}
	next, blocked := p.start(ctx, c)
	if c.waiting = blocked; blocked != nil {
		p.warn(c, "Failed", "Error: %s", eventText(blocked))
		c.nextTry = time.Now().Add(syncEvery)
		if blocked.Reason == "ErrImagePull" {
			c.nextTry = time.Now().Add(relistEvery)
		}
		p.due(c.nextTry)
		return false
	}
	if c.current != nil {
		c.restarts++
		c.crashDelay = doubled(c.crashDelay, firstBackOff, longestBackOff)
	}
	c.previous, c.current = c.current, next
	return true
}

// backingOff holds back a restart: not the first, but later ones for 10 s, 20 s and so on.
func (p *pod) backingOff(c *container) bool {
	exit := c.current.exit
	if exit.FinishedAt.Sub(c.current.startedAt.Time) > 2*longestBackOff {
		c.crashDelay = 0
	}
	if p.due(exit.FinishedAt.Add(c.crashDelay)) {
		return false
	}
	if c.waiting == nil {
		p.warn(c, "BackOff", "Back-off restarting failed container %s in pod %s", c.spec.Name, p.fullName())
		c.waiting = waiting("CrashLoopBackOff",
			fmt.Sprintf("back-off %s restarting failed container=%s pod=%s", c.crashDelay, c.spec.Name, p.fullName()))
	}
	return true
}

// eventText is the reason for a fault of the image, and the message for any other.
func eventText(state *corev1.ContainerStateWaiting) string {
	if state.Reason == configError || state.Reason == createError {
		return state.Message
	}
	return state.Reason
}

func waiting(reason, message string) *corev1.ContainerStateWaiting {
	return &corev1.ContainerStateWaiting{Reason: reason, Message: message}
}

func doubled(delay, first, longest time.Duration) time.Duration {
	return min(max(2*delay, first), longest)
}
