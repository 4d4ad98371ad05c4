package kube

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// ConnectionError reports that the server could not be reached, or did not accept the credentials.
type ConnectionError struct {
	Context, Server string
	Err             error
}

func (e *ConnectionError) Error() string {
	next := "check that the cluster is up, or choose another with --context"
	if apierrors.IsUnauthorized(e.Err) {
		next = "sign in again, or choose other credentials with --context"
	}
	return fmt.Sprintf("cannot use the API server at %s (context %q): %v; %s", e.Server, e.Context, e.Err, next)
}

func (e *ConnectionError) Unwrap() error { return e.Err }

// Unreachable wraps an error that came from the connection rather than from any object.
func (c *Cluster) Unreachable(err error) error {
	return &ConnectionError{Context: c.Context, Server: c.Server, Err: err}
}

// IsRefusal reports whether the server understood a request and turned it down, so that nothing was stored.
// After any other error a write may or may not have happened.
func IsRefusal(err error) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return false
	}
	switch code := status.Status().Code; code {
	case http.StatusUnauthorized, http.StatusRequestTimeout, http.StatusTooManyRequests:
		return false
	default:
		return code < http.StatusInternalServerError || IsSchemaMismatch(err) ||
			strings.Contains(err.Error(), "failed calling webhook")
	}
}

// IsSchemaMismatch reports whether an applied object has a field or type that its kind lacks.
// The server answers that with HTTP 500, though the fault is the manifest's.
func IsSchemaMismatch(err error) bool { return err != nil && isSchemaMismatch(err.Error()) }

func isSchemaMismatch(message string) bool {
	return strings.Contains(message, "failed to create typed patch object") ||
		strings.Contains(message, "failed to convert new object")
}

// isDropped reports whether the connection failed before the reply was complete.
func isDropped(err error) bool {
	return utilnet.IsProbableEOF(err) || utilnet.IsConnectionReset(err) || utilnet.IsConnectionRefused(err) ||
		utilnet.IsHTTP2ConnectionLost(err) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || isStreamReset(err)
}

// isStreamReset goes by the text, as net/http does not export the errors of its HTTP/2 client.
func isStreamReset(err error) bool {
	return slices.ContainsFunc([]string{"stream error:", "broken pipe", "http2: client conn", "GOAWAY"}, func(words string) bool {
		return strings.Contains(err.Error(), words)
	})
}

// IsQuotaUncounted reports whether a refusal only says that a new quota has not been counted yet.
func IsQuotaUncounted(message string) bool {
	return strings.Contains(message, "status unknown for quota")
}
