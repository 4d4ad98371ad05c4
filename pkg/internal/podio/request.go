package podio

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
)

const (
	// MaxBody is how much of a reply is read.
	MaxBody = 4 << 20

	requestTimeout = 10 * time.Second
	maxRedirects   = 5
)

// Request is an HTTP request to one Pod. Left empty, it is a GET of / by plain HTTP.
type Request struct {
	Port                       int32
	Scheme, Method, Path, Body string
	Headers                    map[string]string
	// FollowRedirects follows those that stay on the Pod's port. One to anywhere else is the reply.
	FollowRedirects bool
}

func (r Request) String() string {
	return fmt.Sprintf("%s %s on port %d", cmp.Or(r.Method, http.MethodGet), cmp.Or(r.Path, "/"), r.Port)
}

// Reply is a Pod's answer.
type Reply struct {
	Status int
	Body   []byte
	// Cut is true if the body went on past [MaxBody].
	Cut bool
}

// Send sends a request to a Pod by port-forward.
func Send(ctx context.Context, cluster *kube.Cluster, pod *corev1.Pod, request Request) (Reply, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, fmt.Errorf("no full answer in %s", requestTimeout))
	defer cancel()
	reply, err := request.send(ctx, func() (net.Conn, error) { return dial(ctx, cluster, pod, request.Port) })
	if err != nil && ctx.Err() != nil {
		return Reply{}, context.Cause(ctx)
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	for _, cause := range []error{ErrNotListening, ErrForwardForbidden} {
		if errors.Is(err, cause) {
			return Reply{}, cause
		}
	}
	return reply, err
}

func (r Request) send(ctx context.Context, connect func() (net.Conn, error)) (Reply, error) {
	transport := &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) { return connect() },
		// The tunnel already proves which Pod answers, and no certificate names localhost.
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true}, // As in the kubelet's own probes.
		DisableKeepAlives: true,
	}
	address := fmt.Sprintf("%s://localhost:%d%s", cmp.Or(r.Scheme, "http"), r.Port, r.Path)
	request, err := http.NewRequestWithContext(ctx, r.Method, address, strings.NewReader(r.Body))
	if err != nil {
		return Reply{}, err
	}
	request.Header.Set("User-Agent", "kubectl-kz")
	for name, value := range r.Headers {
		request.Header.Set(name, value)
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)

	client := http.Client{Transport: transport, CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		stays := next.URL.Scheme == request.URL.Scheme && (next.URL.Host == request.URL.Host || next.URL.Host == request.Host)
		if !r.FollowRedirects || !stays || len(earlier) > maxRedirects {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	response, err := client.Do(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxBody+1))
	return Reply{Status: response.StatusCode, Body: body[:min(len(body), MaxBody)], Cut: len(body) > MaxBody}, err
}
