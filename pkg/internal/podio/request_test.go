package podio

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
)

// tunnelTo leads every connection to the app, as a port-forward does.
func tunnelTo(t *testing.T, app *httptest.Server) func() (net.Conn, error) {
	t.Helper()
	return func() (net.Conn, error) {
		return (&net.Dialer{}).DialContext(t.Context(), "tcp", app.Listener.Addr().String())
	}
}

func TestHTTPSTakesAnyCertificateAndNeverFallsBackOnHTTP(t *testing.T) {
	hello := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") })
	secure, plain := httptest.NewTLSServer(hello), httptest.NewServer(hello)
	defer secure.Close()
	defer plain.Close()
	request := Request{Port: 443, Scheme: "https"}
	if reply, err := request.send(t.Context(), tunnelTo(t, secure)); err != nil || string(reply.Body) != "hello" {
		t.Errorf("got %q, %v", reply.Body, err)
	}
	if reply, err := request.send(t.Context(), tunnelTo(t, plain)); err == nil {
		t.Errorf("a plain server answered %q", reply.Body)
	}
}

func TestRedirectsAreFollowedOnlyWithinThePod(t *testing.T) {
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
		} else if r.URL.Path == "/loop" {
			http.Redirect(w, r, "/loop", http.StatusFound)
		}
	}))
	defer app.Close()
	for _, test := range []struct {
		path   string
		follow bool
		want   int
	}{
		{"/?to=/home", true, 200},
		{"/?to=/home", false, 302},
		{"/?to=http://localhost:81/", true, 302},
		{"/?to=http://elsewhere.test/", true, 302},
		{"/loop", true, 302},
	} {
		t.Run(fmt.Sprint(test.path, test.follow), func(t *testing.T) {
			reply, err := Request{Port: 80, Path: test.path, FollowRedirects: test.follow}.send(t.Context(), tunnelTo(t, app))
			if err != nil || reply.Status != test.want {
				t.Errorf("got %d, %v; want %d", reply.Status, err, test.want)
			}
		})
	}
}
