package kube

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"
)

const (
	// Concurrency is the most requests that kz has in flight.
	Concurrency = 32

	defaultRequestTimeout = time.Minute
	firstRetryDelay       = 50 * time.Millisecond
	maxRetryDelay         = 5 * time.Second
	// After a fault a request is sent again for this long, and this many times in all however long that takes:
	// an etcd or webhook timeout takes 7 to 10 s to arrive.
	faultRetryWindow = 2 * time.Second
	minTries         = 3
	// A request is sent again for this long when the server asks kz to come back later.
	throttleRetryWindow = 2 * time.Minute
)

// transport bounds the requests in flight, and sends them again after a transient fault.
type transport struct {
	next    http.RoundTripper
	timeout time.Duration
	slots   chan struct{}
	// quietUntil, in Unix nanoseconds, holds back every request after a 429.
	quietUntil atomic.Int64
}

type urgentKey struct{}

// Urgent marks requests that must not queue behind slow ones, such as the renewal of a lock.
func Urgent(ctx context.Context) context.Context { return context.WithValue(ctx, urgentKey{}, true) }

type streamedKey struct{}

// streamed marks a request whose reply is too large to hold. The caller reads it, and retries if it breaks off.
func streamed(ctx context.Context) context.Context {
	return context.WithValue(ctx, streamedKey{}, true)
}

func newTransport(next http.RoundTripper, timeout time.Duration) *transport {
	return &transport{next: next, timeout: cmp.Or(timeout, defaultRequestTimeout), slots: make(chan struct{}, Concurrency)}
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, start, faults := request.Context(), time.Now(), 0
	for delay := firstRetryDelay; ; delay = min(2*delay, maxRetryDelay) {
		if err := Sleep(ctx, time.Until(time.Unix(0, t.quietUntil.Load()))); err != nil {
			return nil, err
		}
		response, err := t.attempt(request)
		pause, retry := delay, false
		switch {
		case err == nil && asksToWait(response):
			pause = max(delay, retryAfter(response))
			retry = time.Since(start)+pause <= throttleRetryWindow
			if response.StatusCode == http.StatusTooManyRequests {
				t.quietUntil.Store(time.Now().Add(pause).UnixNano())
			}
			// client-go would see this header, and start all the tries again, ten times.
			response.Header.Del("Retry-After")
		case isTransient(response, err):
			faults++
			retry = faults < minTries || time.Since(start)+pause < faultRetryWindow
		}
		if !retry {
			return response, err
		}
		if err := Sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
}

// attempt sends the request once. Unless it is a stream, it reads the whole reply, so that one cut short is retried too.
func (t *transport) attempt(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	if ctx.Value(urgentKey{}) == nil {
		select {
		case t.slots <- struct{}{}:
			defer func() { <-t.slots }()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	query := request.URL.Query()
	endless := query.Get("watch") == "true" || query.Get("follow") == "true"
	cancel := func() {}
	if !endless {
		ctx, cancel = context.WithTimeout(ctx, t.timeout)
	}
	response, err := t.send(request.WithContext(ctx))
	if err == nil && response.StatusCode == http.StatusOK && (endless || ctx.Value(streamedKey{}) != nil) {
		response.Body = streamedBody{ReadCloser: response.Body, cancel: cancel}
		return response, nil
	}
	defer cancel()
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return nil, err
	}
	response.Body = &bufferedBody{Reader: *bytes.NewReader(body), content: body}
	return response, nil
}

func (t *transport) send(request *http.Request) (_ *http.Response, err error) {
	if request.GetBody != nil {
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	return t.next.RoundTrip(request)
}

// WrappedRoundTripper lets client-go reach the connections underneath.
func (t *transport) WrappedRoundTripper() http.RoundTripper { return t.next }

type bufferedBody struct {
	bytes.Reader
	content []byte
}

func (*bufferedBody) Close() error { return nil }

type streamedBody struct {
	io.ReadCloser
	cancel func()
}

func (b streamedBody) Close() error {
	defer b.cancel()
	return b.ReadCloser.Close()
}

// asksToWait recognises a server that is overloaded, starting or shutting down.
func asksToWait(response *http.Response) bool {
	return response.StatusCode == http.StatusTooManyRequests ||
		response.StatusCode >= http.StatusInternalServerError && response.Header.Get("Retry-After") != ""
}

func isTransient(response *http.Response, err error) bool {
	if err != nil {
		return isDropped(err)
	}
	body, ok := response.Body.(*bufferedBody)
	return ok && response.StatusCode >= http.StatusInternalServerError && !isSchemaMismatch(string(body.content))
}

func retryAfter(response *http.Response) time.Duration {
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	return min(time.Duration(seconds)*time.Second, maxRetryDelay)
}

// Sleep waits for the duration, or returns why the context ended.
func Sleep(ctx context.Context, duration time.Duration) error {
	if duration <= 0 {
		return nil
	}
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
