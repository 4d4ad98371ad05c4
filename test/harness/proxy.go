package harness

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"k8s.io/client-go/rest"
)

type connectionKey struct{}

// StartProxy serves a handler on loopback in the API server's place, and returns the flags that lead kz to it.
// [Harness.Upstream] signs in to the cluster itself, so the proxy admits only callers with its token.
func StartProxy(tb testing.TB, handler http.HandlerFunc) (flags []string) {
	tb.Helper()
	token := rand.Text()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler(w, request)
	}))
	server.EnableHTTP2, server.TLS = true, &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Config.ConnContext = func(ctx context.Context, connection net.Conn) context.Context {
		return context.WithValue(ctx, connectionKey{}, connection)
	}
	server.StartTLS()
	tb.Cleanup(server.Close)

	authority := filepath.Join(tb.TempDir(), "ca.crt")
	Must(tb, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	return []string{"--server", server.URL, "--certificate-authority", authority, "--token", token}
}

// Upstream passes a request on to the API server.
func (h *Harness) Upstream(tb testing.TB) http.Handler {
	tb.Helper()
	api := rest.CopyConfig(h.API)
	api.NextProtos = []string{"http/1.1"} // exec and port-forward upgrade their connections
	transport, err := rest.TransportFor(api)
	Must(tb, err)
	target, err := url.Parse(api.Host)
	Must(tb, err)
	return &httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(request *httputil.ProxyRequest) {
			request.SetURL(target)
			request.Out.Header.Del("Authorization")
		},
	}
}

// DropConnection closes the connection that brought a request to the proxy, with every other request on it.
func DropConnection(request *http.Request) {
	if connection, ok := request.Context().Value(connectionKey{}).(*tls.Conn); ok {
		_ = connection.NetConn().Close()
	}
}
