package change

import (
	"context"
	"sync"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
)

// server is a connection, and what the server says of itself and of the caller. Its fields are set once wait returns.
type server struct {
	cluster       *kube.Cluster
	catalog       *kube.Catalog
	user, version string

	asking sync.WaitGroup
	err    error
}

// dial connects in the background, so that the handshake and discovery overlap with the render.
func dial(ctx context.Context, connect func() (*kube.Cluster, error)) *server {
	s := &server{}
	s.asking.Go(func() {
		if s.cluster, s.err = connect(); s.err != nil {
			return
		}
		// The record does without these two if the server will not tell.
		s.asking.Go(func() { s.user, _ = s.cluster.User(ctx) })
		s.asking.Go(func() { s.version, _ = s.cluster.Version(ctx) })
		s.catalog, s.err = s.cluster.Discover(ctx)
	})
	return s
}

func (s *server) wait() error {
	s.asking.Wait()
	return s.err
}
