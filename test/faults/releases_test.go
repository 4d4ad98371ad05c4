package faults

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

// Only the states of other releases can show that they share a ClusterRole or a generated ConfigMap. Most users may not
// list those in all namespaces, so that does not stop a delete. A list that fails for another reason does.
func TestDeletesWhileOtherReleasesCannotBeListed(t *testing.T) {
	h := harness.New(t)
	upstream := h.Upstream(t)
	forbid := func(_ *proxy, w http.ResponseWriter, _ *http.Request) {
		writeStatus(w, apierrors.NewForbidden(schema.GroupResource{Resource: "configmaps"}, "", errors.New("no")).ErrStatus)
	}
	for name, test := range map[string]struct {
		fault    fault
		wantLeft int
	}{
		"forbidden": {fault: fault{inject: forbid}},
		"failing":   {fault: fault{inject: internalError}, wantLeft: 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			trial, dir := newTrial(t, h, story{name: name}), t.TempDir()
			ship := func(kustomization string, flags ...string) {
				harness.Must(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(kustomization), 0o600))
				trial.kubectl(shipArguments(dir, flags...)...)
			}
			left := func() int {
				return strings.Count(trial.kubectl("get", "clusterroles,configmaps", "--selector", "old="+trial.Namespace, "-o", "name"), "/")
			}
			role := fmt.Appendf(nil, "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: %s}", trial.Namespace)
			harness.Must(t, os.WriteFile(filepath.Join(dir, "role.yaml"), role, 0o600))
			ship("resources: [role.yaml]\nconfigMapGenerator: [{name: menu, literals: [SOUP=leek]}]\nlabels: [{pairs: {old: " + trial.Namespace + "}}]")

			const next = "configMapGenerator: [{name: menu, literals: [SOUP=pea]}]"
			ship(next, harness.StartProxy(t, func(w http.ResponseWriter, request *http.Request) {
				if strings.Contains(request.URL.Query().Get("labelSelector"), "kubectl-kz/store=state") {
					test.fault.inject(nil, w, request)
				} else {
					upstream.ServeHTTP(w, request)
				}
			})...)
			if got := left(); got != test.wantLeft {
				t.Errorf("%d of the old objects are left, want %d", got, test.wantLeft)
			}
			if ship(next); left() > 0 {
				t.Error("the next ship did not delete the old objects")
			}
		})
	}
}
