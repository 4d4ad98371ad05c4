package node

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"math"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cri-streaming/pkg/streaming/portforward"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
	utilexec "k8s.io/utils/exec"

	"github.com/kubectl-kz/kubectl-kz/test/cluster/sandbox"
)

const (
	streamIdleLimit  = time.Hour
	streamSetUpLimit = 30 * time.Second
)

// serve answers the part of the kubelet's API that logs, exec and port-forward need.
func (n *node) serve(listener net.Listener) {
	routes := http.NewServeMux()
	for pattern, handle := range map[string]func(*pod, http.ResponseWriter, *http.Request){
		"/containerLogs/{namespace}/{pod}/{container}": (*pod).serveLogs,
		"/exec/{namespace}/{pod}/{container}":          (*pod).serveExec,
		"/portForward/{namespace}/{pod}":               (*pod).servePortForward,
	} {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, request *http.Request) {
			if p := n.findPod(request.PathValue("namespace"), request.PathValue("pod")); p != nil {
				handle(p, w, request)
			} else {
				http.Error(w, "pod does not exist", http.StatusNotFound)
			}
		})
	}
	server := &http.Server{Handler: routes, ReadHeaderTimeout: streamSetUpLimit}
	log.Print(server.Serve(listener))
}

func (n *node) findPod(namespace, name string) *pod {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, p := range n.pods {
		if object := p.latest.Load(); object.Namespace == namespace && object.Name == name {
			return p
		}
	}
	return nil
}

func (p *pod) serveLogs(w http.ResponseWriter, request *http.Request) {
	options := logOptions(request.URL.Query())
	r, err := p.loggedRun(request.PathValue("container"), options.Previous)
	if err != nil {
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(w, err.Error())
		return
	}
	r.log.send(request.Context(), &logWriter{w, *cmp.Or(options.LimitBytes, new(int64(math.MaxInt64)))}, options)
}

// logOptions reads a query that the API server has validated, so what does not parse is absent.
func logOptions(query url.Values) *corev1.PodLogOptions {
	number := func(name string) *int64 {
		if value, err := strconv.ParseInt(query.Get(name), 10, 64); err == nil {
			return &value
		}
		return nil
	}
	options := &corev1.PodLogOptions{
		Follow: query.Has("follow"), Previous: query.Has("previous"), Timestamps: query.Has("timestamps"),
		SinceSeconds: number("sinceSeconds"), TailLines: number("tailLines"), LimitBytes: number("limitBytes"),
	}
	if since, err := time.Parse(time.RFC3339, query.Get("sinceTime")); err == nil {
		options.SinceTime = &metav1.Time{Time: since}
	}
	return options
}

func (p *pod) loggedRun(name string, previous bool) (*run, error) {
	c, subject := p.view.Load().containers[name], fmt.Sprintf("container %q in pod %q", name, p.latest.Load().Name)
	switch {
	case previous && c.lastRun() == nil:
		return nil, fmt.Errorf("previous terminated %s not found", subject)
	case previous:
		return c.lastRun(), nil
	case c.current != nil:
		return c.current, nil
	}
	reason := cmp.Or(c.waiting, waiting(p.defaultWaitingReason(), "")).Reason
	plain := map[string]string{"ErrImagePull": "image can't be pulled", "ImagePullBackOff": "trying and failing to pull image"}
	return nil, fmt.Errorf("%s is waiting to start: %s", subject, cmp.Or(plain[reason], reason))
}

// logWriter sends each write at once, and fails when its allowance of bytes is used up.
type logWriter struct {
	response http.ResponseWriter
	left     int64
}

func (w *logWriter) Write(text []byte) (int, error) {
	count, err := w.response.Write(text[:min(int64(len(text)), w.left)])
	if w.left -= int64(count); w.left == 0 {
		return count, io.ErrShortWrite
	}
	return count, cmp.Or(err, http.NewResponseController(w.response).Flush())
}

func (p *pod) serveExec(w http.ResponseWriter, request *http.Request) {
	name, command := request.PathValue("container"), request.URL.Query()[corev1.ExecCommandParam]
	options, err := remotecommand.NewOptions(request)
	r := p.view.Load().containers[name].current
	switch {
	case err != nil || len(command) == 0:
		http.Error(w, "an exec needs a command and a stream", http.StatusBadRequest)
	case r == nil || !r.alive():
		http.Error(w, fmt.Sprintf("container not found (%q)", name), http.StatusInternalServerError)
	default:
		remotecommand.ServeExec(w, request, executor{p, r.process}, "", "", name, command, options,
			streamIdleLimit, streamSetUpLimit, remotecommand.SupportedStreamingProtocols)
	}
}

type executor struct {
	pod     *pod
	process *sandbox.Process
}

func (e executor) ExecInContainer(ctx context.Context, _, _, _ string, command []string, stdin io.Reader,
	stdout, stderr io.WriteCloser, _ bool, _ <-chan remotecommand.TerminalSize, _ time.Duration,
) error {
	code, err := e.process.Exec(ctx, command, stdin, stdout, stderr)
	switch {
	case err != nil:
		return e.pod.execError(command[0], err)
	case code != 0:
		return utilexec.CodeExitError{Code: code, Err: fmt.Errorf("error executing command %v, exit code %d", command, code)}
	}
	return nil
}

func (p *pod) servePortForward(w http.ResponseWriter, request *http.Request) {
	options, err := portforward.NewV4Options(request)
	object, network := p.latest.Load(), p.view.Load().network
	switch {
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadRequest)
	case network == nil:
		http.Error(w, "pod not found", http.StatusInternalServerError)
	default:
		portforward.ServePortForward(w, request, forwarder{network}, object.Name, string(object.UID), options,
			streamIdleLimit, streamSetUpLimit, portforward.SupportedProtocols)
	}
}

type forwarder struct{ network *sandbox.Network }

func (f forwarder) PortForward(ctx context.Context, _, _ string, port int32, stream io.ReadWriteCloser) error {
	conn, err := f.network.Dial(ctx, fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return fmt.Errorf("failed to execute portforward in network namespace: failed to connect to localhost:%d inside namespace: %w", port, err)
	}
	defer conn.Close()
	go func() {
		_, _ = io.Copy(conn, stream)
		// As under containerd, the reply has a second more once the client has finished.
		_ = conn.SetReadDeadline(time.Now().Add(time.Second))
	}()
	_, _ = io.Copy(stream, conn) // either side hanging up is the normal end
	return nil
}
