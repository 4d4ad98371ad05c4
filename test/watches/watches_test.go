// Package watches tests that the rollout wait comes to the right verdict when its watches fail.
package watches

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m, 4) }

const (
	deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop}, spec: {selector: {matchLabels: {app: shop}},
  template: {metadata: {labels: {app: shop}}, spec: {terminationGracePeriodSeconds: 1, containers: [{name: main, image: "%s",
  command: [sh, -c, "sleep 2; exec httpd -f -p 8080"], readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}}]}}}}`
	fleetingJob = `{apiVersion: batch/v1, kind: Job, metadata: {name: notify}, spec: {ttlSecondsAfterFinished: 0, backoffLimit: 0,
  template: {spec: {restartPolicy: Never, containers: [{name: main, image: "busybox:1.35", command: ["%s"]}]}}}}`
	expired = `{"type": "ERROR", "object": {"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "Expired", "code": 410}}`
)

// fault answers a list or watch that kz makes after its apply. It may pass the request on to the server.
type fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

func isWatch(r *http.Request) bool { return r.URL.Query().Get("watch") == "true" }

func cutWatches(w http.ResponseWriter, r *http.Request, server http.Handler) {
	if isWatch(r) {
		ctx, cancel := context.WithTimeout(r.Context(), 100*time.Millisecond)
		defer cancel()
		r = r.WithContext(ctx)
	}
	server.ServeHTTP(w, r)
}

func expireWatches(w http.ResponseWriter, r *http.Request, server http.Handler) {
	if !isWatch(r) {
		server.ServeHTTP(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintln(w, expired)
}

// restart cuts the first watches, and then answers as a server does that is coming back: not at all, then with 403.
func restart() fault {
	var since atomic.Pointer[time.Time]
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		since.CompareAndSwap(nil, new(time.Now().Add(time.Second)))
		switch away := time.Since(*since.Load()); {
		case away < 0:
			cutWatches(w, r, server)
		case away < 3*time.Second:
			panic(http.ErrAbortHandler)
		case away < 5*time.Second:
			w.WriteHeader(http.StatusForbidden)
		default:
			server.ServeHTTP(w, r)
		}
	}
}

// untilJobIsGone holds back each request until the Job has removed itself.
func untilJobIsGone(w http.ResponseWriter, r *http.Request, server http.Handler) {
	for strings.HasSuffix(r.URL.Path, "/jobs") && r.Context().Err() == nil {
		answer := httptest.NewRecorder()
		server.ServeHTTP(answer, httptest.NewRequestWithContext(r.Context(), http.MethodGet, r.URL.Path+"/notify", nil))
		if answer.Code == http.StatusNotFound {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	server.ServeHTTP(w, r)
}

func TestFailingWatches(t *testing.T) {
	h := harness.New(t)
	good, bad := fmt.Sprintf(deployment, "busybox:1.35"), fmt.Sprintf(deployment, "kz.test/absent:1")
	for _, c := range []struct {
		name, object string
		fault        fault
		code         int
		says         string
	}{
		{"cut", good, cutWatches, 0, "1/1 ready"},
		{"expired", good, expireWatches, 0, "1/1 ready"},
		{"expired, bad image", bad, expireWatches, 6, "cannot roll out: image"},
		{"restart", good, restart(), 0, "1/1 ready"},
		{"Job passed unseen", fmt.Sprintf(fleetingJob, "true"), untilJobIsGone, 0, "complete"},
		{"Job failed unseen", fmt.Sprintf(fleetingJob, "false"), untilJobIsGone, 6, "BackoffLimitExceeded"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if code, output := ship(t, h, c.object, proxy(t, h, c.fault)); code != c.code || !strings.Contains(output, c.says) {
				t.Errorf("exit code %d, want %d and %q in:\n%s", code, c.code, c.says, output)
			}
		})
	}
}

// proxy returns the flags that lead kz through a proxy with the fault.
func proxy(t *testing.T, h *harness.Harness, inject fault) []string {
	t.Helper()
	server := h.Upstream(t)
	var applied atomic.Bool
	return harness.StartProxy(t, func(w http.ResponseWriter, r *http.Request) {
		resource := filepath.Base(r.URL.Path)
		if r.Method == http.MethodPatch && !r.URL.Query().Has("dryRun") && (resource == "shop" || resource == "notify") {
			applied.Store(true)
		}
		if applied.Load() && r.Method == http.MethodGet && slices.Contains([]string{"deployments", "replicasets", "jobs", "pods", "events"}, resource) {
			inject(w, r, server)
			return
		}
		server.ServeHTTP(w, r)
	})
}

func ship(t *testing.T, h *harness.Harness, object string, flags []string) (code int, output string) {
	t.Helper()
	workspace, err := h.NewWorkspace(t.Context(), t.Name(), t.TempDir())
	harness.Must(t, err)
	t.Cleanup(func() { harness.Must(t, workspace.Remove(context.WithoutCancel(t.Context()))) })
	dir := t.TempDir()
	harness.Must(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte("resources: [object.yaml]"), 0o600))
	harness.Must(t, os.WriteFile(filepath.Join(dir, "object.yaml"), []byte("---\n"+object), 0o600))

	var all bytes.Buffer
	cmd := exec.CommandContext(t.Context(), h.Plugin, append([]string{"ship", dir, "--timeout", "1m", "--no-gc", "-o", "json"}, flags...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = workspace.Env, &all, &all
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return cmd.ProcessState.ExitCode(), all.String()
}
