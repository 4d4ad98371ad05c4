package cmd

import (
	"context"
	"io"
	"os"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/change"
)

// stuckReader is a pipe that nobody reads. The signal comes with the first write.
type stuckReader struct {
	signal  func()
	release <-chan struct{}
}

func (r stuckReader) Write(data []byte) (int, error) {
	r.signal()
	<-r.release
	return len(data), nil
}

func TestASignalStopsAnOfflineCommandWhereverItIs(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{"kustomization.yaml": "configMapGenerator: [{name: app}]", "old.yaml": ""} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, args := range []string{"build .", "check .", "explain . ConfigMap/app", "diff . --against old.yaml"} {
		ctx, signal := context.WithCancel(t.Context())
		streams := genericiooptions.IOStreams{Out: stuckReader{signal, t.Context().Done()}, ErrOut: io.Discard}
		if got, want := Run(ctx, strings.Fields(args), streams), change.ExitCode(change.ErrInterrupted); got != want {
			t.Errorf("%s: exit %d, want %d", args, got, want)
		}
	}
}
