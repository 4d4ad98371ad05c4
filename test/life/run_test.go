package life

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/record"
	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

// fault disturbs one write of a run. The zero value is no fault.
type fault struct {
	// killAt counts all writes. kz is killed when the server has done that one.
	killAt int
	// refuseAt counts the writes of the overlay's objects. The server refuses that one, though it passed the dry-run.
	refuseAt int
}

// proxy stands between kz and the API server, and injects the fault of the current run.
type proxy struct {
	upstream http.Handler
	// writing is held by each write that is on its way.
	writing sync.RWMutex

	mu      sync.Mutex
	fault   fault
	kill    func()
	refused bool
}

func (p *proxy) serve(w http.ResponseWriter, request *http.Request) {
	if request.Method == http.MethodGet || request.URL.Query().Has("dryRun") || !strings.Contains(request.URL.Path, "/namespaces/") {
		p.upstream.ServeHTTP(w, request)
		return
	}
	p.writing.RLock()
	defer p.writing.RUnlock()
	if request.Context().Err() != nil {
		return
	}
	// A write that has begun is seen to its end, so that none lands after the test has looked at the cluster.
	ctx, cancel := context.WithCancel(context.WithoutCancel(request.Context()))
	defer cancel()
	switch kill, refuse := p.count(request); {
	case kill != nil:
		p.upstream.ServeHTTP(httptest.NewRecorder(), request.WithContext(ctx))
		kill()
	case refuse:
		http.Error(w, "refused by the test", http.StatusBadRequest)
	default:
		p.upstream.ServeHTTP(w, request.WithContext(ctx))
	}
}

func (p *proxy) count(request *http.Request) (kill func(), refuse bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.fault.killAt--; p.fault.killAt == 0 {
		return p.kill, false
	}
	if path := request.URL.Path; request.Method == http.MethodPost || strings.Contains(path, "/kz.") || strings.Contains(path, "/leases") {
		return nil, false
	}
	p.fault.refuseAt--
	p.refused = p.refused || p.fault.refuseAt == 0
	return nil, p.fault.refuseAt == 0
}

// inject waits for the writes under way, and sets the next fault. It reports whether the last one refused a write.
func (p *proxy) inject(f fault, kill func()) (refused bool) {
	p.writing.Lock()
	defer p.writing.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	refused, p.refused, p.fault, p.kill = p.refused, false, f, kill
	return refused
}

// result is what came of one run of kz.
type result struct {
	exitCode      int
	output        string
	record        *record.Record
	before, after snapshot
	// disturbed is true if the run met its fault.
	disturbed bool
}

// run runs a command of kz on a release's overlay.
func (l *life) run(r *release, f fault, command string, flags ...string) result {
	ctx, kill := context.WithCancel(l.t.Context())
	defer kill()
	run := result{before: l.snapshot()}
	l.proxy.inject(f, kill)
	run.output, run.exitCode = l.Run(ctx, l.dir, slices.Concat([]string{"kubectl-kz", command, r.name, "--record", "record.json"}, flags, l.proxyFlags)...)
	run.disturbed = l.proxy.inject(fault{}, nil) || run.exitCode == harness.ExitKilled
	run.after, l.lastOutput = l.snapshot(), run.output

	text, err := os.ReadFile(l.path("record.json"))
	harness.Must(l.t, err)
	run.record, err = l.harness.ParseRecord(text)
	harness.Must(l.t, err)
	l.notef("%s %s %s: exit %d, revision %d%s", command, r.name, flags, run.exitCode, run.record.Release.Revision, f)

	// A real user waits 20 s for the lock of a killed run.
	err = l.harness.Client.CoordinationV1().Leases(l.Namespace).Delete(l.t.Context(), "kz-"+r.name, metav1.DeleteOptions{})
	if !apierrors.IsNotFound(err) && run.exitCode != harness.ExitKilled {
		l.t.Fatalf("the run did not free its lock: %v", err)
	}
	return run
}

func (f fault) String() string {
	switch {
	case f.killAt > 0:
		return fmt.Sprint("; a kill at write ", f.killAt)
	case f.refuseAt > 0:
		return fmt.Sprint("; a refusal of object write ", f.refuseAt)
	}
	return ""
}
