package rollout

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
)

func TestPodsThatFailAlikeAreOneEntry(t *testing.T) {
	s := rolling(pod("shop-slow", "new", "new"), pod("shop-oom", "new", "new", endedSo(1, `{terminated: {exitCode: 137, reason: OOMKilled}}`)))
	for i := range 50 {
		s.seen = append(s.seen, pod(fmt.Sprintf("shop-%02d", i), "new", "new", crashed(3)))
	}
	tracker := s.tracker()
	tracker.judgeDirty()
	got := newError(tracker.earlyFailure(t.Context())).Error()

	want := `Deployment/shop cannot roll out: the container crashed with exit code 3
  Deployment/shop in namespace prod (base/shop.yaml:3)
    Pod/shop-00, container app: the container crashed with exit code 3
      49 more alike: shop-01, shop-02, shop-03, shop-04, shop-05, shop-06, shop-07, shop-08, shop-09, shop-10 and 39 more
      CrashLoopBackOff, restart count 2
      next: fix what its log shows; for the whole log, run ` + "`kubectl logs pod/shop-00 -n prod -c app --previous`" + `
    Pod/shop-oom, container app: the container ran out of memory (OOMKilled)
      next: raise its memory limit, or make it use less`
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	if result := tracker.result(); len(result.Pods) != 52 || result.Rollouts[0].State != "failed" {
		t.Errorf("got %d Pods and %v, want 52 and a failure", len(result.Pods), result.Rollouts)
	}
}

func TestALostFeedIsNoSuccess(t *testing.T) {
	tracker := scene{applied: deployment(rolledOut), seen: see(replicaSet("new"), newPod(isReady))}.tracker()
	tracker.judgeDirty()
	tracker.receive(update{watchKey: watchKey{podsResource, "prod"}, err: errors.New("connection refused")})
	if tracker.synced() {
		t.Error("the tracker takes itself for up to date")
	}
	if got := newError(tracker.timedOut()).Error(); !strings.Contains(got, "its state is unknown") || !strings.Contains(got, "connection refused") {
		t.Errorf("got:\n%s", got)
	}
}

func TestEqualNotesShareALine(t *testing.T) {
	s := scene{applied: deployment(`spec: {replicas: 0}`), hidden: []string{podsResource}}
	for i := range 99 {
		s.beside = append(s.beside, deployment(fmt.Sprintf(`metadata: {name: d%d}, spec: {replicas: 0}`, i)))
	}
	tracker := s.tracker()
	tracker.judgeDirty()
	notes := tracker.result().Notes
	if len(notes) != 2 || !notes[0].NotChecked || !strings.Contains(notes[0].Message, "d8 and 90 more: scaled to 0") ||
		!strings.Contains(notes[1].Message, `listing Pods in namespace "prod" is forbidden`) {
		t.Errorf("got %v", notes)
	}
}

func TestQuotedOutputHoldsNoPartOfASecret(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[A-Z]{8,20}(\n[A-Z]{1,20}){0,30}`).Draw(t, "secret")
		padding := func(name string) string {
			return strings.Repeat(strings.Repeat("x", rapid.IntRange(0, maxLineBytes+9).Draw(t, name+" width"))+"\n", rapid.IntRange(0, logLines).Draw(t, name))
		}
		r := newReporter(nil, []Target{{Object: object(fmt.Sprintf(`apiVersion: v1, kind: Secret, stringData: {key: %q}`, secret))}}, nil)
		lines := r.quote(strings.TrimSuffix(padding("before"), "\n") + secret + padding("after"))
		if len(lines) == 0 || len(lines) > logLines || slices.ContainsFunc(lines, func(line string) bool { return line != strings.ToLower(line) }) {
			t.Fatalf("got %q", lines)
		}
	})
}

func TestTerminationMessage(t *testing.T) {
	cut := "END-OF-A-SECRET\nwhole\n" + strings.Repeat("x", maxTerminationBytes)
	for _, c := range []struct{ policy, message, want string }{
		{"File", "bad flag", "bad flag"},
		{"File", cut, "whole\n"},
		{"FallbackToLogsOnError", "END-OF-A-SECRET", ""},
	} {
		failing := pod("a", "new", "new", hasFailed, `spec: {containers: [{name: app, terminationMessagePolicy: `+c.policy+`}]}`)
		if got := terminationMessage(failing, "app", &corev1.ContainerStateTerminated{Message: c.message}); got != c.want {
			t.Errorf("%s: got %q, want %q", c.policy, got, c.want)
		}
	}
}

func TestHasRoom(t *testing.T) {
	quota := func(used string) *unstructured.Unstructured {
		return object(`spec: {hard: {pods: "2", requests.cpu: "1"}}, status: {used: {` + used + `}}`)
	}
	for used, want := range map[string]bool{`pods: "1", requests.cpu: 500m`: true, `pods: "2"`: false, `requests.cpu: 501m`: false} {
		if got := hasRoom(quota(used), "pods=1,requests.cpu=500m,requests.memory=1Gi"); got != want {
			t.Errorf("with %s used: got %t", used, got)
		}
	}
}
