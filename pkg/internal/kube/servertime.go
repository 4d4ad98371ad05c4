package kube

import (
	"context"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
)

// ServerTime returns the time, to the second, on the clock that stamps objects.
// It falls back on this machine's where the server, or a proxy before it, does not tell.
func (c *Cluster) ServerTime(ctx context.Context) time.Time {
	client, ok := c.raw.(*rest.RESTClient)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.raw.Get().AbsPath("/version").URL().String(), nil)
	if !ok || err != nil {
		return time.Now()
	}
	response, err := client.Client.Do(request)
	if err != nil {
		return time.Now()
	}
	_ = response.Body.Close() // The transport has read it already.
	now, err := http.ParseTime(response.Header.Get("Date"))
	if err != nil {
		return time.Now()
	}
	return now
}
