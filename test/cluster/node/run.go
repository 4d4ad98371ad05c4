package node

import (
	"context"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-kz/kubectl-kz/test/cluster/sandbox"
)

// run is one life of a container.
type run struct {
	id          string
	spec        corev1.Container
	image       *image
	log         *containerLog
	messageFile string
	startedAt   metav1.Time
	user        sandbox.User
	process     *sandbox.Process // nil if it could not start

	started, ready, stopping atomic.Bool
	exitedAt                 atomic.Pointer[time.Time]

	exit *corev1.ContainerStateTerminated // the Pod's goroutine sets and reads it
}

func (r *run) containerID() string { return "containerd://" + r.id }

// supervise probes the run, and wakes the Pod when it ends.
func (p *pod) supervise(ctx context.Context, c *container, r *run) {
	ctx, cancel := context.WithCancel(ctx)
	r.started.Store(r.spec.StartupProbe == nil)
	r.ready.Store(r.spec.ReadinessProbe == nil)
	go (&prober{pod: p, container: c, run: r, network: p.network, grace: p.gracePeriod()}).watch(ctx)
	go func() {
		<-r.process.Done()
		r.exitedAt.Store(new(time.Now()))
		cancel()
		r.log.close()
		p.wake()
	}()
}

// stop runs the preStop hook, sends SIGTERM, and SIGKILL after the grace period.
// It does not wait, and reports whether this was the first request.
func (r *run) stop(grace time.Duration) bool {
	if r.stopping.Swap(true) {
		return false
	}
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), grace)
		defer cancel()
		r.preStop(ctx)
		r.process.Signal(syscall.SIGTERM)
		select {
		case <-r.process.Done():
		case <-ctx.Done():
			r.process.Signal(syscall.SIGKILL)
		}
	}()
	return true
}

func (r *run) preStop(ctx context.Context) {
	if r.spec.Lifecycle == nil || r.spec.Lifecycle.PreStop == nil {
		return
	}
	switch hook := r.spec.Lifecycle.PreStop; {
	case hook.Sleep != nil:
		sleep(ctx, time.Duration(hook.Sleep.Seconds)*time.Second)
	case hook.Exec != nil:
		_, _ = r.process.Exec(ctx, hook.Exec.Command, nil, nil, nil) // a failed hook does not stop the stop
	}
}

func (r *run) alive() bool {
	if r.process == nil {
		return false
	}
	select {
	case <-r.process.Done():
		return false
	default:
		return true
	}
}

func (r *run) noticeExit(at time.Time) {
	code, reason := r.process.ExitCode(), "Error"
	if code == 0 {
		reason = "Completed"
	}
	message, _ := os.ReadFile(r.messageFile) // without the file there is no message
	message = lastBytes(message, 4096)
	if len(message) == 0 && code != 0 && r.spec.TerminationMessagePolicy == corev1.TerminationMessageFallbackToLogsOnError {
		message = lastBytes(r.log.tail(80), 2048)
	}
	r.end(at, code, reason, string(message))
}

func (r *run) end(at time.Time, code int, reason, message string) {
	r.exit = &corev1.ContainerStateTerminated{
		ExitCode: int32(code), Reason: reason, Message: message,
		StartedAt: r.startedAt, FinishedAt: metav1.NewTime(at), ContainerID: r.containerID(),
	}
}

func lastBytes(text []byte, limit int) []byte { return text[max(len(text)-limit, 0):] }
