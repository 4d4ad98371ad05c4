// Package podio reaches into Pods through the API server: it reads their files and sends them requests.
package podio

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/exec"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
)

const (
	execTimeout = 15 * time.Second
	maxStderr   = 256 << 10
)

// The reasons for which a container cannot be read, and that trying again would not change.
var (
	ErrNoCat         = errors.New("the image has no cat")
	ErrExecForbidden = errors.New("exec into Pods (create on pods/exec) is forbidden")
	ErrHung          = fmt.Errorf("exec gave no answer in %s", execTimeout)
	ErrTooLarge      = errors.New("the files are far larger than the config that they should hold")
)

// ErrExecFailed is any other failure of an exec, such as into a container that has just stopped.
var ErrExecFailed = errors.New("exec failed")

// How runc and crun, Windows, Kata and gVisor say that a program does not exist.
var missingProgram = regexp.MustCompile(`(?is)executable file|cannot find the file|the file \S*cat was not found|\bcat\b.*no such file or directory`)

// output is what one run of cat printed.
type output struct {
	stdout []byte
	stderr string
	// failed is true if cat could not read some file.
	failed bool
}

// cat runs cat in a container. No argument is ever anything but a path, since the audit log keeps them.
func cat(ctx context.Context, cluster *kube.Cluster, in Container, paths []string, limit int) (output, error) {
	address := subresource(cluster, in.Pod, "exec").VersionedParams(&corev1.PodExecOptions{
		Container: in.Name, Command: append([]string{"cat"}, paths...), Stdout: true, Stderr: true,
	}, scheme.ParameterCodec).URL()
	executor, err := newExecutor(cluster.Streaming, address)
	if err != nil {
		return output{}, err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer time.AfterFunc(execTimeout, func() { stop(ErrHung) }).Stop()
	stdout := &boundedBuffer{limit: limit, full: func() { stop(ErrTooLarge) }}
	stderr := &boundedBuffer{limit: maxStderr, full: func() { stop(ErrTooLarge) }}

	// The library heeds the context only once it is connected.
	ended := make(chan error, 1)
	go func() {
		ended <- executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: stdout, Stderr: stderr})
	}()
	select {
	case err = <-ended:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return output{}, context.Cause(ctx)
	}
	return interpret(output{stdout: stdout.bytes(), stderr: string(stderr.bytes())}, err)
}

// interpret tells cat's own errors from a failure to run it, which each container runtime words differently.
func interpret(out output, err error) (output, error) {
	var exit exec.ExitError
	exited := errors.As(err, &exit)
	switch {
	case err == nil:
		return out, nil
	case isForbidden(err):
		return output{}, ErrExecForbidden
	case exited && isCatError(out.stderr) && exit.ExitStatus() <= max(strings.Count(out.stderr, "\n"), 1):
		// GNU and BusyBox exit with 1, and the Rust cat with the number of files that failed.
		out.failed = true
		return out, nil
	case exited && (exit.ExitStatus() == 126 || exit.ExitStatus() == 127), !isCatError(out.stderr) && missingProgram.MatchString(err.Error()+out.stderr):
		return output{}, ErrNoCat
	}
	return output{}, fmt.Errorf("%w: %w", ErrExecFailed, err)
}

// isForbidden goes by the text too, which is all that the library keeps of a refused upgrade.
func isForbidden(err error) bool {
	return apierrors.IsForbidden(err) || strings.Contains(err.Error(), "is forbidden: User")
}

func isCatError(stderr string) bool {
	program, _, _ := strings.Cut(stderr, ": ")
	return program == "cat" || strings.HasSuffix(program, "/cat")
}

func newExecutor(config *rest.Config, address *url.URL) (remotecommand.Executor, error) {
	websocket, err := remotecommand.NewWebSocketExecutor(config, http.MethodGet, address.String())
	if err != nil {
		return nil, err
	}
	spdy, err := remotecommand.NewSPDYExecutor(config, http.MethodPost, address)
	if err != nil {
		return nil, err
	}
	return remotecommand.NewFallbackExecutor(websocket, spdy, needsSPDY)
}

func needsSPDY(err error) bool {
	return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
}

func subresource(cluster *kube.Cluster, pod *corev1.Pod, name string) *rest.Request {
	return cluster.Typed.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource(name)
}

// boundedBuffer keeps what is written to it up to a limit, and calls full for each write past that.
type boundedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
	limit  int
	full   func()
}

func (b *boundedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.buffer.Len()+len(data) > b.limit {
		b.full()
		return len(data), nil
	}
	return b.buffer.Write(data)
}

func (b *boundedBuffer) bytes() []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Bytes()
}
