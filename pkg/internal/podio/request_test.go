package podio

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestRedirectsAreFollowedOnlyWithinThePod(t *testing.T) {
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
		} else if r.URL.Path == "/loop" {
			http.Redirect(w, r, "/loop", http.StatusFound)
		}
	}))
	defer app.Close()
	// As with a port-forward, every connection leads to the app.
	transport := &http.Transport{DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return (&net.Dialer{}).DialContext(ctx, network, app.Listener.Addr().String())
	}}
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
			reply, err := Request{Port: 80, Path: test.path, FollowRedirects: test.follow}.send(t.Context(), transport)
			if err != nil || reply.Status != test.want {
				t.Errorf("got %d, %v; want %d", reply.Status, err, test.want)
			}
		})
	}
}
