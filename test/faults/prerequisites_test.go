package faults

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

// The server can judge the Deployment only once its ServiceAccount exists. The connection goes after that write,
// so kz cannot take it back. Exit 2 would not tell a pipeline that the cluster has changed.
func TestConnectionLostAfterPrerequisites(t *testing.T) {
	h := harness.New(t)
	trial, upstream := newTrial(t, h, story{name: "prerequisites", command: shipArguments("account")}), h.Upstream(t)
	var down atomic.Bool
	trial.runCommand(harness.StartProxy(t, func(w http.ResponseWriter, request *http.Request) {
		if down.Load() {
			harness.DropConnection(request)
			return
		}
		down.CompareAndSwap(false, actionOf(request) == "patch-serviceaccounts")
		upstream.ServeHTTP(w, request)
	})...)
	if trial.exitCode != 5 || !strings.Contains(trial.output, "written for the dry-run is still there") {
		t.Errorf("the exit code is %d, want 5 and a warning", trial.exitCode)
	}
	trial.kubectl("get", "serviceaccount", "web")
}
