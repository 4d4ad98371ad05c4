package rollout

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

func TestOnlyANewContainerWithoutAProbeDelaysTheConfirmation(t *testing.T) {
	for _, test := range []struct {
		name, probe, started string
		want                 time.Time
	}{
		{"new", "", "11:59:59", noon.Add(twoRelists)},
		{"on a node whose clock is ahead", "", "12:01:00", noon.Add(twoRelists)},
		{"nearly old", "", "11:59:56", noon.Add(200 * time.Millisecond)},
		{"old", "", "11:59:50", time.Time{}},
		{"with a readiness probe", "readinessProbe: {}", "11:59:59", time.Time{}},
		{"with a startup probe", "startupProbe: {}", "11:59:59", time.Time{}},
	} {
		pod := as[corev1.Pod]("spec: {containers: [{name: app, "+test.probe+"}]}",
			`status: {containerStatuses: [{name: app, state: {running: {startedAt: "2030-01-01T`+test.started+`Z"}}}]}`)
		if got := confirmAt([]workload.OwnedPod{{Pod: pod}}, noon); !got.Equal(test.want) {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}
