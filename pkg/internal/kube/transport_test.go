package kube

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func reply(code int, body string) *http.Response {
	return &http.Response{StatusCode: code, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
}

func patch(t *testing.T, through http.RoundTripper) (status int) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPatch, "https://127.0.0.1/api", strings.NewReader("payload"))
	if err != nil {
		t.Error(err)
		return 0
	}
	response, err := through.RoundTrip(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

func TestWhatIsSentAgain(t *testing.T) {
	for name, test := range map[string]struct {
		code         int // 0 drops the connection
		body         string
		faults, want int
	}{
		"a dropped connection": {0, "", 2, http.StatusOK},
		"a transient 500":      {http.StatusInternalServerError, "etcd leader changed", 2, http.StatusOK},
		"a lasting 500":        {http.StatusInternalServerError, "etcd is gone", 20, http.StatusInternalServerError},
		"an unknown field":     {http.StatusInternalServerError, "failed to create typed patch object", 1, http.StatusInternalServerError},
		"a refusal":            {http.StatusForbidden, "", 1, http.StatusForbidden},
		"a minute of 429":      {http.StatusTooManyRequests, "", 18, http.StatusOK},
		"429 for ever":         {http.StatusTooManyRequests, "", 1000, http.StatusTooManyRequests},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				sent := 0
				got := patch(t, newTransport(roundTripper(func(request *http.Request) (*http.Response, error) {
					if body, _ := io.ReadAll(request.Body); string(body) != "payload" {
						t.Errorf("try %d sent %q", sent, body)
					}
					if sent++; sent > test.faults {
						return reply(http.StatusOK, ""), nil
					}
					if test.code == 0 {
						return nil, io.ErrUnexpectedEOF
					}
					return reply(test.code, test.body), nil
				}), 0))
				if got != test.want {
					t.Errorf("status %d after %d tries, want %d", got, sent, test.want)
				}
			})
		})
	}
}

func TestConcurrencyIsBoundedAndA429HoldsBackEveryone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var inFlight, sent atomic.Int32
		start := time.Now()
		through := newTransport(roundTripper(func(*http.Request) (*http.Response, error) {
			defer inFlight.Add(-1)
			if count := inFlight.Add(1); count > Concurrency {
				t.Errorf("%d requests are in flight", count)
			}
			if sent.Add(1) == 1 {
				throttled := reply(http.StatusTooManyRequests, "")
				throttled.Header.Set("Retry-After", "3")
				return throttled, nil
			}
			if waited := time.Since(start); waited < 3*time.Second {
				t.Errorf("a request went out after %s", waited)
			}
			time.Sleep(time.Millisecond)
			return reply(http.StatusOK, ""), nil
		}), 0)

		var senders sync.WaitGroup
		for range 3 * Concurrency {
			senders.Go(func() {
				if status := patch(t, through); status != http.StatusOK {
					t.Errorf("status %d", status)
				}
			})
			synctest.Wait()
		}
		senders.Wait()
	})
}

// These go through client-go, which has retries of its own above the transport.
func TestHowLongARequestIsTried(t *testing.T) {
	for name, test := range map[string]struct {
		code            int
		retryAfter      string
		latency         time.Duration
		atLeast, atMost time.Duration
	}{
		"a quick 500":            {code: http.StatusInternalServerError, atLeast: time.Second, atMost: 2 * time.Second},
		"a 500 after a timeout":  {code: http.StatusInternalServerError, latency: 10 * time.Second, atLeast: 30 * time.Second, atMost: 31 * time.Second},
		"a 429":                  {code: http.StatusTooManyRequests, retryAfter: "1", atLeast: 115 * time.Second, atMost: 2 * time.Minute},
		"a 429 that asks for 1h": {code: http.StatusTooManyRequests, retryAfter: "3600", atLeast: 115 * time.Second, atMost: 2 * time.Minute},
		"a server that starts":   {code: http.StatusServiceUnavailable, retryAfter: "5", atLeast: 115 * time.Second, atMost: 2 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cluster, err := Connect(&rest.Config{Host: "http://127.0.0.1", Transport: roundTripper(func(*http.Request) (*http.Response, error) {
					time.Sleep(test.latency)
					response := reply(test.code, "")
					response.Header.Set("Retry-After", test.retryAfter)
					return response, nil
				})}, "test", "default")
				if err != nil {
					t.Fatal(err)
				}
				start := time.Now()
				_, err = cluster.User(t.Context())
				if took := time.Since(start); err == nil || took < test.atLeast || took > test.atMost {
					t.Errorf("it gave up after %s with %v, want an error after %s to %s", took, err, test.atLeast, test.atMost)
				}
			})
		})
	}
}
