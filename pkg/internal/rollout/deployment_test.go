package rollout

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Layers for a workload of one replica.
const (
	rolledOut = `status: {replicas: 1, updatedReplicas: 1, availableReplicas: 1}`
	surging   = `status: {replicas: 2, updatedReplicas: 1, availableReplicas: 1}`
	allOld    = `status: {replicas: 1, updatedReplicas: 0, availableReplicas: 1}`
	paused    = `spec: {paused: true}`
)

func deployment(layers ...string) *unstructured.Unstructured {
	return builtIn("Deployment", layers...)
}

func newPod(layers ...string) metav1.Object { return pod("shop-new-a", "new", "new", layers...) }
func oldPod(layers ...string) metav1.Object { return pod("shop-old-a", "old", "old", layers...) }

func TestDeployment(t *testing.T) {
	oldSet, newSet, badImage := replicaSet("old"), replicaSet("new"), waitsFor("InvalidImageName", "")
	late := func(clock string) string {
		return `status: {conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded, lastUpdateTime: "2030-01-01T` + clock + `:00Z"}]}`
	}
	checkVerdicts(t, []verdictCase{
		{"rolled out", scene{applied: deployment(rolledOut), seen: see(newSet, newPod(isReady))}, passes, "1/1 ready"},
		{"status from the generation before", scene{
			applied: deployment(rolledOut, `status: {observedGeneration: 1}`), seen: see(newSet, newPod(isReady)),
		}, waits, "has not seen"},
		{"status ahead of the Pods", scene{applied: deployment(rolledOut), seen: see(newSet, oldSet, oldPod(isReady))}, waits, ""},
		{"status behind a Pod that died", scene{applied: deployment(rolledOut), seen: see(newSet, newPod(crashed(1)))}, waits, "crashed"},
		{"an old Pod drains", scene{applied: deployment(rolledOut), seen: see(newSet, newPod(isReady), oldPod(isDraining))}, passes, ""},
		{"an old Pod still serves", scene{applied: deployment(surging), seen: see(newSet, oldSet, newPod(isReady), oldPod(isReady))}, waits, ""},
		{"an old Pod crashes", scene{applied: deployment(surging), seen: see(newSet, oldSet, newPod(), oldPod(crashed(9)))}, waits, ""},
		{"somebody else's Pod has its labels", scene{
			applied: deployment(rolledOut), seen: see(newSet, newPod(isReady), pod("other", "other", "new", badImage)),
		}, passes, ""},
		{"Recreate has not made the new revision yet", scene{
			applied: deployment(allOld, `metadata: {annotations: {deployment.kubernetes.io/revision: "1"}}`),
			seen:    see(oldSet, oldPod(crashed(9))),
		}, waits, ""},
		{"a node turns its Pods away", scene{
			applied: deployment(surging), seen: see(newSet, newPod(`status: {phase: Failed, reason: OutOfcpu}`)),
		}, waits, "OutOfcpu"},
		{"zero replicas, unseen by the controller", scene{applied: deployment(`spec: {replicas: 0}, status: {observedGeneration: 0}`)}, passes, "no Pod has run"},
		{"on its way to zero", scene{applied: deployment(rolledOut, `spec: {replicas: 0}`), seen: see(newSet, newPod(isReady))}, waits, ""},
		{"paused before the change", scene{applied: deployment(allOld, paused)}, fails, "kubectl rollout resume deployment/shop -n prod"},
		{"paused by Reloader", scene{applied: deployment(allOld, paused,
			`metadata: {annotations: {deployment.reloader.stakater.com/pause-period: 5m, deployment.reloader.stakater.com/paused-at: now}}`,
		)}, waits, "paused it for 5m"},
		{"paused from birth", scene{applied: deployment(paused, `metadata: {annotations: null}`)}, fails, "paused"},
		{"paused with nothing to do", scene{applied: deployment(rolledOut, paused), seen: see(newSet, newPod(isReady))}, passes, ""},
		{"past its deadline", scene{applied: deployment(surging, late("11:59")), seen: see(newSet, newPod())}, fails, "progress deadline"},
		{"a deadline missed before this Pod", scene{applied: deployment(surging, late("11:30")), seen: see(newSet, newPod())}, waits, ""},
		{"Pods cannot be listed", scene{applied: deployment(rolledOut), hidden: []string{podsResource}}, passes, ""},
		{"ReplicaSets cannot be listed, with old Pods about", scene{
			applied: deployment(surging), seen: see(oldPod(badImage)), hidden: []string{replicaSetsResource},
		}, waits, "not a valid image"},
		{"ReplicaSets cannot be listed, with only new Pods", scene{
			applied: deployment(`status: {replicas: 1, updatedReplicas: 1}`), seen: see(newPod(badImage)), hidden: []string{replicaSetsResource},
		}, fails, "not a valid image"},
	})
}

func TestRefusedPods(t *testing.T) {
	refused := func(revision, message string) metav1.Object {
		return replicaSet(revision, `spec: {replicas: 2}, status: {conditions: [{type: ReplicaFailure, status: "True", reason: FailedCreate,
			lastTransitionTime: "2030-01-01T11:59:00Z", message: '`+message+`'}]}`)
	}
	full := refused("new", `pods "x" is forbidden: exceeded quota: cap, requested: pods=1, used: pods=1, limited: pods=1`)
	insecure := `pods "x" is forbidden: violates PodSecurity "restricted:latest"`
	stuck, oldSet := deployment(allOld), replicaSet("old")
	relabelled := object(`apiVersion: v1, kind: Namespace, metadata: {name: prod, managedFields: [{time: "2030-01-01T11:59:58Z"}]}`)
	checkVerdicts(t, []verdictCase{
		{"quota full", scene{applied: stuck, seen: see(full, oldSet, oldPod(isReady))}, fails, "ResourceQuota/cap has no room"},
		{"an old Pod is making room", scene{applied: stuck, seen: see(full, oldPod(isDraining))}, waits, "cap"},
		{"a new Pod will let an old one go", scene{applied: stuck, seen: see(full, oldSet, oldPod(isReady), newPod())}, waits, "cap"},
		{"an old Pod has just gone", scene{applied: stuck, seen: see(full, deployment(`status: {replicas: 0}`))}, failsLater, "cap"},
		{"a neighbour's Pod has just gone", scene{applied: stuck, seen: see(full), others: peers{drained: true}}, failsLater, "cap"},
		{"its Pods have been admitted since", scene{applied: stuck, seen: see(full, newPod(), pod("shop-new-b", "new", "new"))}, waits, ""},
		{"a neighbour's surge will end", scene{applied: stuck, seen: see(full), others: peers{starting: true}}, waits, "cap"},
		{"a neighbour is making room", scene{applied: stuck, seen: see(full), others: peers{draining: true}}, waits, "cap"},
		{"admission", scene{applied: stuck, seen: see(refused("new", insecure))}, fails, "PodSecurity"},
		{"admission has been loosened since", scene{
			applied: stuck, seen: see(refused("new", insecure)), beside: []*unstructured.Unstructured{relabelled},
		}, waits, ""},
		{"only the old revision is refused", scene{applied: stuck, seen: see(replicaSet("new"), refused("old", insecure))}, waits, ""},
		{"a webhook is down", scene{applied: stuck, seen: see(refused("new", "Internal error occurred: failed calling webhook"))}, waits, "webhook"},
		{"a new quota is not counted yet", scene{applied: stuck, seen: see(refused("new", "x is forbidden: status unknown for quota: cap"))}, waits, ""},
		{"no such account", scene{applied: stuck, seen: see(refused("new", `serviceaccount "bot" not found`))}, fails, "ServiceAccount/bot"},
		{"the default account is coming", scene{applied: stuck, seen: see(refused("new", `serviceaccount "default" not found`))}, waits, ""},
		{"told by an event", scene{applied: builtIn("StatefulSet"), seen: see(event("shop", "FailedCreate", insecure, "11:59"))}, fails, "PodSecurity"},
		{"an event from before the change", scene{applied: builtIn("StatefulSet"), seen: see(event("shop", "FailedCreate", insecure, "10:59"))}, waits, ""},
	})
}

func TestOverwritten(t *testing.T) {
	changed := func(layer string) scene {
		live := deployment(rolledOut, `metadata: {generation: 3, resourceVersion: "8", managedFields: [{manager: hotfix, time: "2030-01-01T11:59:00Z"}]},
			status: {observedGeneration: 3}`, layer)
		return scene{applied: deployment(), seen: see(live), hidden: []string{podsResource}}
	}
	withApp := func(fields string) string {
		return `spec: {template: {spec: {containers: [{name: app, ` + fields + `}]}}}`
	}
	owning := func(version, fields, env string) *unstructured.Unstructured {
		return object(kindOf("example.com/v1", "Queue"), `metadata: {resourceVersion: "`+version+`",
			managedFields: [{manager: kz/shop, fieldsV1: {"f:spec": {`+fields+`}}}]}, spec: {env: `+env+`}`)
	}
	checkVerdicts(t, []verdictCase{
		{"deleted", scene{applied: deployment(rolledOut), deleted: true}, fails, "deleted or replaced"},
		{"being deleted", changed(isDraining), fails, "deleted or replaced"},
		{"another image", changed(withApp(`image: "shop:1"`)), fails, "last written by hotfix"},
		{"switched off", changed(`spec: {replicas: 0}, status: {replicas: 0}`), fails, "scaled it to 0"},
		{"scaled", changed(`spec: {replicas: 2}, status: {replicas: 2, updatedReplicas: 2, availableReplicas: 2}`), passes, "2/2"},
		{"restarted", changed(`spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}}}}`), passes, ""},
		{"reloaded", changed(withApp(`image: "shop:2", env: [{name: STAKATER_SETTINGS_CONFIGMAP, value: a}]`)), passes, ""},
		{"reloaded by Wave", changed(`spec: {template: {metadata: {annotations: {wave.pusher.com/config-hash: a}}}}`), passes, ""},
		{"another variable", changed(withApp(`image: "shop:2", env: [{name: MODE, value: a}]`)), fails, "someone else changed"},
		{"a custom resource is reloaded", scene{
			applied: owning("7", `"f:env": {}`, "[]"), seen: see(owning("8", "", "[{name: STAKATER_A}]")),
		}, passes, ""},
		{"a custom resource loses a field", scene{applied: owning("7", `"f:env": {}`, "[a]"), seen: see(owning("8", "", "[b]"))}, fails, "someone else changed"},
		{"its operator writes it back from Go types", scene{
			applied: owning("7", `"f:env": {}`, "[{cpu: 0.5, readOnly: false}]"), seen: see(owning("8", "", "[{cpu: 500m, resources: {}}]")),
		}, passes, ""},
		{"a custom resource is scaled", scene{
			applied: owning("7", `"f:env": {}, "f:replicas": {}`, "[]"), seen: see(owning("8", `"f:env": {}`, "[], replicas: 2")),
		}, passes, ""},
	})
}
