package rollout

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/settings"
)

const (
	isUp        = `conditions: [{type: Ready, status: "True"}]`
	justWritten = `metadata: {managedFields: [{time: "2030-01-01T11:59:57Z"}]}`
)

func queue(status string, layers ...string) *unstructured.Unstructured {
	return object(append([]string{kindOf("example.com/v1", "Queue"), `status: {` + status + `}`}, layers...)...)
}

func TestCustomResources(t *testing.T) {
	const stalled = `conditions: [{type: Stalled, status: "True", message: bad size}]`
	checkVerdicts(t, []verdictCase{
		{"Ready", scene{applied: queue(`observedGeneration: 2, ` + isUp)}, passes, "ready"},
		{"Ready for the generation before", scene{applied: queue(`observedGeneration: 1, ` + isUp)}, waits, "has not seen"},
		{"a status that is a generation itself", scene{
			applied: queue(`observedGeneration: 1, `+isUp, `metadata: {managedFields: [{fieldsV1: {"f:status": {}}}]}`),
		}, passes, ""},
		{"not Ready", scene{applied: queue(`conditions: [{type: Ready, status: "False", message: no broker}]`)}, waits, "no broker"},
		{"stalled", scene{applied: queue(`observedGeneration: 2, ` + stalled)}, fails, "bad size"},
		{"stalled, perhaps before the change", scene{applied: queue(stalled, justWritten), waited: 3 * time.Second}, waits, "bad size"},
		{"suspended", scene{applied: queue(`observedGeneration: 1`, `spec: {suspend: true}`)}, passes, "switched off"},
		{"no status, for long", scene{applied: queue("")}, passes, "no Ready condition"},
		{"no status yet", scene{applied: queue("", justWritten)}, waits, ""},
		{"no condition yet", scene{applied: queue("", justWritten), seen: see(queue("observedGeneration: 2", justWritten))}, waits, ""},
		{"no status after a while", scene{applied: queue("", justWritten), waited: 3 * time.Second}, passes, "no Ready condition"},
		{"Ready for who knows which generation", scene{applied: queue(isUp, justWritten), waited: 3 * time.Second}, passes, "is from before"},
		{"Ready, and never changed", scene{applied: queue(isUp, `metadata: {managedFields: [{time: "2030-01-01T11:59:57Z"},
			{time: "2030-01-01T11:59:57Z", subresource: status}]}`, `metadata: {generation: 1}`)}, passes, "ready"},
		{"Ready since the write", scene{applied: queue("", justWritten), seen: see(queue(isUp, justWritten))}, passes, "ready"},
	})
}

func TestPodsBehindAnOwner(t *testing.T) {
	const (
		current, isOld = `observedGeneration: 2, ` + isUp, `metadata: {creationTimestamp: "2030-01-01T10:00:00Z"}`
		isRun          = `spec: {restartPolicy: OnFailure}`
	)
	badImage, cron := waitsFor("InvalidImageName", ""), object(kindOf("batch/v1", "CronJob"), `spec: {jobTemplate: {spec: {`+podTemplate+`}}}`)
	behind := func(owner *unstructured.Unstructured, layers ...string) scene {
		return scene{applied: owner, owned: pod("worker", "set", "new", layers...)}
	}
	ownRule := behind(queue(current), crashed(9))
	ownRule.health = []settings.Health{{Target: settings.Target{Kind: "Queue"}, Ready: "true"}}
	checkVerdicts(t, []verdictCase{
		{"up", behind(queue(current), isReady), passes, "ready"},
		{"Ready, but its Pod is starting", behind(queue(current)), waits, "1 Pod not ready"},
		{"Ready, but its Pod crashes", behind(queue(current), crashed(3)), fails, "crashed"},
		{"no status, and its Pod cannot start", behind(queue(""), badImage), fails, "not a valid image"},
		{"not Ready, and its Pod cannot start", behind(queue(`conditions: [{type: Ready, status: "False"}]`), badImage), fails, "not a valid image"},
		{"not Ready, and an old Pod cannot start", behind(queue(`conditions: [{type: Ready, status: "False"}]`), badImage, isOld), waits, ""},
		{"Ready, and an old Pod crashes", behind(queue(current), crashed(9), isOld), passes, "Pod/worker: the container crashed"},
		{"the change is not seen yet", behind(queue(`observedGeneration: 1`), badImage), waits, "has not seen"},
		{"a Pod has only just changed", behind(queue(current, justWritten), isReady), waits, "may still change"},
		{"a rule of kz.yaml says ready", ownRule, passes, "Pod/worker: the container crashed"},
		{"a template and no Pod", scene{applied: queue(current, `spec: {`+podTemplate+`}`)}, passes, "found no running Pod"},

		{"a CronJob between runs", scene{applied: cron}, passes, "found no running Pod"},
		{"a run that is starting", behind(cron, isRun), passes, ""},
		{"a run that retries", behind(cron, isRun, crashed(5)), passes, "crashed"},
		{"a run that failed", behind(cron, isRun, hasFailed), passes, ""},
		{"a run that cannot start", behind(cron, isRun, badImage), fails, "not a valid image"},
		{"a run from before the fix", behind(cron, isRun, badImage, isOld), passes, "not a valid image"},
	})
}

func TestAnArgoRollout(t *testing.T) {
	const byReference = `spec: {workloadRef: {kind: Deployment, name: shop}}`
	canary := func(phase string, layers ...string) *unstructured.Unstructured {
		return object(append(layers, kindOf("argoproj.io/v1alpha1", "Rollout"), `status: {observedGeneration: "2", currentPodHash: b, phase: `+phase+`}`)...)
	}
	ofRevision := func(hash string, layers ...string) *corev1.Pod {
		return pod("worker", "set", "new", append(layers, `metadata: {labels: {rollouts-pod-template-hash: `+hash+`}}`)...)
	}
	changed := []*unstructured.Unstructured{builtIn("Deployment", justWritten)}
	checkVerdicts(t, []verdictCase{
		{"a canary Pod crashes", scene{applied: canary("Progressing"), owned: ofRevision("b", crashed(3))}, fails, "crashed"},
		{"a Pod of the revision before crashes", scene{applied: canary("Progressing"), owned: ofRevision("a", crashed(3))}, waits, ""},
		{"the revision before is kept for a while", scene{applied: canary("Healthy"), owned: ofRevision("a", isReady)}, passes, "earlier revision"},
		{"its Deployment has just changed", scene{applied: canary("Healthy", byReference), beside: changed}, waits, "has not seen"},
		{"its Deployment has just been fixed", scene{applied: canary("Degraded", byReference), beside: changed}, waits, "has not seen"},
		{"that change needs no rollout", scene{applied: canary("Healthy", byReference), beside: changed, waited: 3 * time.Second}, passes, ""},
		{"a Deployment that only shares its name", scene{applied: canary("Healthy"), beside: changed}, passes, ""},
	})
}
