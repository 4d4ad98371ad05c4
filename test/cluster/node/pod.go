package node

import (
	"context"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-kz/kubectl-kz/test/cluster/sandbox"
)

const (
	// syncEvery is the kubelet's --sync-frequency, by default a minute.
	syncEvery = 10 * time.Second
	// retryEvery paces calls to an API server that is away.
	retryEvery = time.Second
)

// pod runs one Pod. Its own goroutine owns every field but the first group.
type pod struct {
	node    *node
	ip, dir string
	latest  atomic.Pointer[corev1.Pod]
	view    atomic.Pointer[view]
	woken   chan struct{}
	removed chan struct{}

	object     *corev1.Pod
	startTime  metav1.Time
	network    *sandbox.Network
	pause      *sandbox.Process // PID 1 under shareProcessNamespace
	volumes    volumes
	containers []*container // init, then regular, then ephemeral
	killAt     time.Time    // set once the Pod is ending
	expired    bool         // by activeDeadlineSeconds
	nextSync   time.Time
	published  corev1.PodStatus
}

// view is what the node's API may see of a Pod.
type view struct {
	network    *sandbox.Network
	containers map[string]container
}

func newPod(n *node, object *corev1.Pod, ip string) *pod {
	p := &pod{
		node: n, ip: ip, dir: filepath.Join(n.dir, "pods", string(object.UID)), startTime: metav1.Now(),
		woken: make(chan struct{}, 1), removed: make(chan struct{}), object: object,
	}
	p.latest.Store(object)
	p.view.Store(&view{})
	return p
}

func (p *pod) run(ctx context.Context) {
	defer p.release()
	for {
		p.nextSync = time.Now().Add(time.Hour)
		p.sync(ctx)
		select {
		case <-ctx.Done():
			return
		case <-p.removed:
			return
		case <-p.woken:
		case <-time.After(time.Until(p.nextSync)):
		}
	}
}

func (p *pod) wake() {
	select {
	case p.woken <- struct{}{}:
	default:
	}
}

// due reports whether the time has come, and otherwise asks for a sync at that time.
func (p *pod) due(at time.Time) bool {
	if !time.Now().Before(at) {
		return true
	}
	if at.Before(p.nextSync) {
		p.nextSync = at
	}
	return false
}

// sync moves the Pod one step towards its spec and reports where it stands.
func (p *pod) sync(ctx context.Context) {
	p.readSpec()
	if p.noticeExits() {
		p.report(ctx) // The exit shows before the restart does.
	}
	if grace, ending := p.ending(); ending {
		p.terminate(grace)
	} else if p.mountVolumes(ctx) && p.makeSandbox() {
		p.startContainers(ctx)
	}
	p.report(ctx)
}

// report publishes the Pod's status, and removes a deleted Pod that has stopped.
func (p *pod) report(ctx context.Context) {
	seen := &view{network: p.network, containers: map[string]container{}}
	for _, c := range p.containers {
		seen.containers[c.spec.Name] = *c
	}
	p.view.Store(seen)

	if phase := p.phase(); phase == corev1.PodSucceeded || phase == corev1.PodFailed {
		p.node.sources.release(p)
	}
	err := p.publish(ctx)
	if err == nil && p.object.DeletionTimestamp != nil && !p.anyRunning(initKind, sidecarKind, regularKind, ephemeralKind) {
		err = p.node.client.CoreV1().Pods(p.object.Namespace).Delete(ctx, p.object.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(p.object.UID)),
		})
	}
	if err != nil && !apierrors.IsNotFound(err) {
		log.Printf("Pod %s: %v", p.fullName(), err)
		p.due(time.Now().Add(retryEvery))
	}
}

// readSpec takes up the Pod as the API last showed it: new ephemeral containers, images and annotations.
func (p *pod) readSpec() {
	old := p.object
	p.object = p.latest.Load()
	if !maps.Equal(old.Annotations, p.object.Annotations) || !maps.Equal(old.Labels, p.object.Labels) {
		p.volumes.nextRefresh = time.Time{}
	}
	for _, declared := range declaredContainers(&p.object.Spec) {
		if i := slices.IndexFunc(p.containers, func(c *container) bool { return c.spec.Name == declared.spec.Name }); i < 0 {
			p.containers = append(p.containers, declared)
			p.volumes.nextRefresh = time.Time{}
		} else if c := p.containers[i]; c.spec.Image != declared.spec.Image {
			c.spec, c.nextTry, c.nextPull = declared.spec, time.Time{}, time.Time{}
			if c.running() {
				p.note(c, "Killing", "Container %s definition changed, will be restarted", c.spec.Name)
				c.current.stop(p.gracePeriod())
			}
		}
	}
}

func (p *pod) gracePeriod() time.Duration {
	return time.Duration(max(*p.object.Spec.TerminationGracePeriodSeconds, 1)) * time.Second
}

// ending reports whether the Pod's containers have to stop, and how long they may take.
func (p *pod) ending() (time.Duration, bool) {
	if seconds := p.object.DeletionGracePeriodSeconds; seconds != nil {
		return time.Duration(max(*seconds, 1)) * time.Second, true
	}
	if p.outcome() != "" {
		return p.gracePeriod(), true
	}
	if limit := p.object.Spec.ActiveDeadlineSeconds; limit != nil && p.due(p.startTime.Add(time.Duration(*limit)*time.Second)) {
		p.expired = true
		p.note(nil, "DeadlineExceeded", deadlineMessage)
	}
	return p.gracePeriod(), p.expired
}

// terminate stops the containers, sidecars last. A later deletion may shorten the grace period.
func (p *pod) terminate(grace time.Duration) {
	if at := time.Now().Add(grace); p.killAt.IsZero() || at.Before(p.killAt) {
		p.killAt = at
	}
	for _, c := range p.containers {
		if !c.running() {
			continue
		}
		if p.due(p.killAt) {
			c.current.process.Signal(syscall.SIGKILL)
		} else if c.kind != sidecarKind || !p.anyRunning(initKind, regularKind) {
			if c.current.stop(grace) {
				p.note(c, "Killing", "Stopping container %s", c.spec.Name)
			}
		}
	}
}

func (p *pod) anyRunning(kinds ...kind) bool {
	return slices.ContainsFunc(p.containers, func(c *container) bool { return c.running() && slices.Contains(kinds, c.kind) })
}

func (p *pod) makeSandbox() bool {
	var err error
	if p.network == nil {
		err = p.makeNetwork()
	}
	if shared := p.object.Spec.ShareProcessNamespace; err == nil && shared != nil && *shared && p.pause == nil {
		p.pause, err = p.node.runtime.Start(p.node.images.helper(p.network, "/bin/sleep", "1000d"))
	}
	if err != nil {
		p.warn(nil, "FailedCreatePodSandBox", "Failed to create pod sandbox: %v", err)
		p.due(time.Now().Add(syncEvery))
	}
	return err == nil
}

// startContainers starts what is due: init containers one by one, then the rest together.
func (p *pod) startContainers(ctx context.Context) {
	started, blocked := false, false
	for _, c := range p.containers {
		if (!blocked || c.kind == ephemeralKind) && p.tend(ctx, c) {
			started = true
		}
		blocked = blocked || !c.letsNextStart()
	}
	// A start shows at the next relist, so a container that exits before then is never seen running.
	if started {
		sleep(ctx, time.Until(relistAfter(time.Now())))
		p.noticeExits()
		p.wake()
	}
}

// release ends what is left of a Pod that the API no longer has.
func (p *pod) release() {
	p.node.sources.release(p)
	for _, c := range p.containers {
		if c.running() {
			c.current.process.Signal(syscall.SIGKILL)
			<-c.current.process.Done()
		}
	}
	if p.pause != nil {
		p.pause.Signal(syscall.SIGKILL)
	}
	if p.network != nil {
		p.network.Close()
	}
	if err := os.RemoveAll(p.dir); err != nil {
		log.Printf("Pod %s: %v", p.fullName(), err)
	}
}

// fullName is how the kubelet's messages name a Pod.
func (p *pod) fullName() string {
	return p.object.Name + "_" + p.object.Namespace + "(" + string(p.object.UID) + ")"
}

func (p *pod) note(c *container, reason, format string, args ...any) {
	p.node.events.Eventf(p.reference(c), corev1.EventTypeNormal, reason, format, args...)
}

func (p *pod) warn(c *container, reason, format string, args ...any) {
	p.node.events.Eventf(p.reference(c), corev1.EventTypeWarning, reason, format, args...)
}

// reference names a container in an event, or the Pod if c is nil.
func (p *pod) reference(c *container) *corev1.ObjectReference {
	object := p.latest.Load()
	ref := &corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: object.Namespace, Name: object.Name, UID: object.UID}
	if c != nil {
		ref.FieldPath = c.fieldPath
	}
	return ref
}
