package podio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
)

const (
	maxNodeMessage = 4 << 10
	// The node's word on why a connection ended may arrive just after its end.
	nodeMessageDelay = 250 * time.Millisecond
)

// The reasons for which a request never reached the app.
var (
	ErrForwardForbidden = errors.New("port-forward to Pods (create on pods/portforward) is forbidden")
	ErrNotListening     = errors.New("nothing listens there on the Pod's loopback address")
	ErrNoTunnel         = errors.New("port-forward failed")
)

// dial opens one connection to a Pod's port, which ends with the context. No port is opened on this machine.
func dial(ctx context.Context, cluster *kube.Cluster, pod *corev1.Pod, port int32) (net.Conn, error) {
	dialer, err := newDialer(cluster, pod)
	if err != nil {
		return nil, err
	}
	tunnel, _, err := dialer.Dial(portforward.PortForwardProtocolV1Name)
	if err != nil {
		if isForbidden(err) {
			return nil, ErrForwardForbidden
		}
		return nil, fmt.Errorf("%w: %w", ErrNoTunnel, err)
	}
	context.AfterFunc(ctx, func() { _ = tunnel.Close() })

	errorStream, err := openStream(tunnel, corev1.StreamTypeError, port)
	if err != nil {
		return nil, err
	}
	_ = errorStream.Close() // That ends only this side's writing.
	data, err := openStream(tunnel, corev1.StreamTypeData, port)
	if err != nil {
		return nil, err
	}
	conn := &forwardedConn{Stream: data, nodeMessage: make(chan string, 1)}
	go func() {
		message, _ := io.ReadAll(io.LimitReader(errorStream, maxNodeMessage))
		conn.nodeMessage <- string(message)
		if len(message) > 0 {
			_ = data.Reset()
		}
	}()
	return conn, nil
}

func newDialer(cluster *kube.Cluster, pod *corev1.Pod) (httpstream.Dialer, error) {
	address := subresource(cluster, pod, "portforward").URL()
	websocket, err := portforward.NewSPDYOverWebsocketDialerForStreaming(address, cluster.Streaming)
	if err != nil {
		return nil, err
	}
	transport, upgrader, err := spdy.RoundTripperFor(cluster.Streaming)
	if err != nil {
		return nil, err
	}
	fallback := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, address)
	return portforward.NewFallbackDialerForStreaming(websocket, fallback, needsSPDY), nil
}

func openStream(tunnel httpstream.Connection, streamType string, port int32) (httpstream.Stream, error) {
	headers := http.Header{}
	headers.Set(corev1.StreamType, streamType)
	headers.Set(corev1.PortHeader, strconv.Itoa(int(port)))
	headers.Set(corev1.PortForwardRequestIDHeader, "0")
	stream, err := tunnel.CreateStream(headers)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoTunnel, err)
	}
	return stream, nil
}

// forwardedConn is a port-forward's data stream as a [net.Conn]. The context of [dial] stands in for deadlines.
type forwardedConn struct {
	httpstream.Stream
	nodeMessage chan string
	answered    bool
}

// Read gives the node's reason if the connection ends before its first byte.
func (c *forwardedConn) Read(data []byte) (int, error) {
	n, err := c.Stream.Read(data)
	if c.answered = c.answered || n > 0; err == nil || c.answered {
		return n, err
	}
	select {
	case message := <-c.nodeMessage:
		if strings.Contains(strings.ToLower(message), "connection refused") {
			return 0, ErrNotListening
		} else if message != "" {
			return 0, fmt.Errorf("port-forward failed: %s", strings.TrimSpace(message))
		}
	case <-time.After(nodeMessageDelay):
	}
	return 0, errors.New("the connection was closed without an answer")
}

func (*forwardedConn) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (*forwardedConn) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (*forwardedConn) SetDeadline(time.Time) error      { return nil }
func (*forwardedConn) SetReadDeadline(time.Time) error  { return nil }
func (*forwardedConn) SetWriteDeadline(time.Time) error { return nil }
