package faults

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

// step names a request of a ship so that another run of the same ship has it too.
type step struct {
	action string // as in "patch-deployments-dry-run"
	nth    int
}

func (s step) String() string { return fmt.Sprintf("%s-%d", s.action, s.nth) }

func (s step) isWatch() bool { return strings.HasPrefix(s.action, "watch-") }

func (s step) isWrite() bool {
	return !s.isWatch() && !strings.HasPrefix(s.action, "get-") && !strings.HasSuffix(s.action, "-dry-run")
}

// actionOf leaves out the names of namespace and object, which differ between runs.
func actionOf(request *http.Request) string {
	words, query := []string{strings.ToLower(request.Method)}, request.URL.Query()
	if query.Get("watch") == "true" {
		words[0] = "watch"
	}
	path := strings.Split(strings.Trim(request.URL.Path, "/"), "/")
	if prefix := map[string]int{"api": 2, "apis": 3}[path[0]]; len(path) > prefix {
		path = path[prefix:]
	}
	if path[0] == "namespaces" && len(path) > 2 {
		path = path[2:]
	}
	words = append(words, path[0])
	if len(path) > 2 {
		words = append(words, path[2])
	}
	if query.Has("dryRun") {
		words = append(words, "dry-run")
	}
	return strings.Join(words, "-")
}

// proxy stands between kz and the API server, on loopback.
type proxy struct {
	flags    []string // lead kz to it
	upstream http.Handler
	fault    fault
	at       step
	killKz   func()

	mu     sync.Mutex
	steps  []step
	counts map[string]int
	struck string // method and path of the request that met the fault
}

type connectionKey struct{}

// startProxy signs in to the cluster itself, so it admits only callers with its token.
func startProxy(t *testing.T, api *rest.Config, f fault, at step, killKz func()) *proxy {
	t.Helper()
	api = rest.CopyConfig(api)
	api.NextProtos = []string{"http/1.1"} // exec and port-forward upgrade their connections
	transport, err := rest.TransportFor(api)
	harness.Must(t, err)
	target, err := url.Parse(api.Host)
	harness.Must(t, err)
	quiet, token := log.New(io.Discard, "", 0), rand.Text()
	p := &proxy{fault: f, at: at, killKz: killKz, counts: map[string]int{}, upstream: &httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1, ErrorLog: quiet,
		Rewrite: func(request *httputil.ProxyRequest) {
			request.SetURL(target)
			request.Out.Header.Del("Authorization")
		},
	}}

	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch {
		case request.Header.Get("Authorization") != "Bearer "+token:
			w.WriteHeader(http.StatusUnauthorized)
		case p.strikes(request):
			f.inject(p, w, request)
		default:
			p.upstream.ServeHTTP(w, request)
		}
	}))
	server.EnableHTTP2, server.TLS = true, &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.Config.ErrorLog = quiet
	server.Config.ConnContext = func(ctx context.Context, connection net.Conn) context.Context {
		return context.WithValue(ctx, connectionKey{}, connection)
	}
	server.StartTLS()
	t.Cleanup(server.Close)

	authority := filepath.Join(t.TempDir(), "ca.crt")
	harness.Must(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	p.flags = []string{"--server", server.URL, "--certificate-authority", authority, "--token", token}
	return p
}

// strikes notes a request, and reports whether the fault is for it.
func (p *proxy) strikes(request *http.Request) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	action, address := actionOf(request), request.Method+" "+request.URL.Path
	p.counts[action]++
	current := step{action, p.counts[action]}
	p.steps = append(p.steps, current)
	if current == p.at {
		p.struck = address
		return true
	}
	return p.fault.lasts && address == p.struck
}

// seen returns the requests so far, and whether one met the fault.
func (p *proxy) seen() (steps []step, struck bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.steps, p.struck != ""
}
