package rollout

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const manual = `spec: {updateStrategy: {type: OnDelete}}`

func member(ordinal, revision string, layers ...string) metav1.Object {
	return pod("shop-"+ordinal, "shop", revision, layers...)
}

func TestStatefulSet(t *testing.T) {
	set := func(layers ...string) *unstructured.Unstructured { return builtIn("StatefulSet", layers...) }
	const canary = `spec: {replicas: 2, updateStrategy: {rollingUpdate: {partition: 1}}}, status: {replicas: 2, updatedReplicas: 1, availableReplicas: 2}`
	broken := member("0", "old", waitsFor("InvalidImageName", ""))
	checkVerdicts(t, []verdictCase{
		{"rolled out", scene{applied: set(rolledOut), seen: see(member("0", "new", isReady))}, passes, ""},
		{"stale status", scene{applied: set(rolledOut, `status: {observedGeneration: 1}`), seen: see(member("0", "new", isReady))}, waits, ""},
		{"status ahead of the Pods", scene{applied: set(rolledOut), seen: see(member("0", "old", isReady))}, waits, ""},
		{"scaling down", scene{applied: set(rolledOut), seen: see(member("0", "new", isReady), member("1", "new", crashed(9)))}, waits, ""},
		{"OnDelete", scene{applied: set(allOld, manual), seen: see(member("0", "old", isReady))}, passes, "keeps shop-0 on an older revision"},
		{"OnDelete, Pods cannot be listed", scene{applied: set(allOld, manual), hidden: []string{podsResource}}, passes, "keeps 1 Pod"},
		{"a partition", scene{applied: set(canary), seen: see(member("0", "old", isReady), member("1", "new", isReady))}, passes, "partition 1 keeps shop-0"},
		{"a partition, counted from 5", scene{
			applied: set(canary, `spec: {ordinals: {start: 5}}`), seen: see(member("5", "old", isReady), member("6", "new", isReady)),
		}, passes, "keeps shop-5"},
		{"above the partition", scene{applied: set(canary), seen: see(member("0", "new", isReady), member("1", "old", isReady))}, waits, ""},
		{"a broken old Pod blocks the fix", scene{applied: set(), seen: see(broken)}, fails, "kubectl delete pod/shop-0 -n prod"},
		{"Parallel replaces a broken old Pod", scene{applied: set(`spec: {podManagementPolicy: Parallel}`), seen: see(broken)}, waits, ""},
		{"an old Pod that is only slow", scene{applied: set(), seen: see(member("0", "old"))}, waits, ""},
	})
}

func TestDaemonSet(t *testing.T) {
	set := func(counts string, layers ...string) *unstructured.Unstructured {
		return builtIn("DaemonSet", append(layers, `status: {desiredNumberScheduled: 1, `+counts+`}`)...)
	}
	const updated = "updatedNumberScheduled: 1, numberAvailable: 1"
	checkVerdicts(t, []verdictCase{
		{"rolled out", scene{applied: set(updated), seen: see(member("a", "new", isReady))}, passes, ""},
		{"reverted", scene{applied: set(updated), seen: see(member("a", "old", isReady))}, passes, ""},
		{"no node", scene{applied: builtIn("DaemonSet")}, passes, "no node matches"},
		{"not counted yet", scene{applied: builtIn("DaemonSet", `status: {observedGeneration: 1}`)}, waits, ""},
		{"an old Pod crashes", scene{applied: set(""), seen: see(member("a", "old", crashed(9)))}, waits, ""},
		{"a new Pod crashes", scene{applied: set(""), seen: see(member("a", "new", crashed(3)))}, fails, "crashed"},
		{"OnDelete", scene{applied: set("numberAvailable: 1", manual), seen: see(member("a", "old", isReady))}, passes, "keeps shop-a"},
		{"OnDelete keeps a broken Pod", scene{applied: set("", manual), seen: see(member("a", "old", crashed(9)))}, fails, "delete the Pod"},
	})
}

func TestReplicaSet(t *testing.T) {
	controller := object(kindOf("v1", "ReplicationController"), rolledOut, `spec: {selector: {app: shop}}, status: {observedGeneration: 2}`)
	checkVerdicts(t, []verdictCase{
		{"edited", scene{applied: builtIn("ReplicaSet", rolledOut), seen: see(member("a", "new", isReady))}, passes, "never replaces its Pods"},
		{"crashing", scene{applied: builtIn("ReplicaSet"), seen: see(member("a", "new", crashed(3)))}, fails, ""},
		{"a ReplicationController", scene{applied: controller, seen: see(member("a", "new", isReady))}, passes, "1/1"},
	})
}

func TestJobsAndBarePods(t *testing.T) {
	job := func(layers ...string) *unstructured.Unstructured { return builtIn("Job", layers...) }
	ended := func(how string) *unstructured.Unstructured {
		return job(`status: {conditions: [{type: ` + how + `, status: "True", reason: BackoffLimitExceeded}]}`)
	}
	bare := func(policy string, layers ...string) scene {
		return scene{applied: object(append([]string{kindOf("v1", "Pod"), `spec: {nodeName: node, restartPolicy: ` + policy + `}`}, layers...)...)}
	}
	checkVerdicts(t, []verdictCase{
		{"running", scene{applied: job(), seen: see(member("a", "new", isReady))}, waits, ""},
		{"retrying", scene{applied: job(), seen: see(member("a", "new", hasFailed), member("b", "new", crashed(5)))}, waits, ""},
		{"a bad image", scene{applied: job(), seen: see(member("a", "new", waitsFor("InvalidImageName", "")))}, fails, ""},
		{"complete", scene{applied: ended("Complete")}, passes, "complete"},
		{"failed", scene{applied: ended("Failed")}, fails, "BackoffLimitExceeded"},
		{"bound to fail", scene{applied: ended("FailureTarget")}, fails, ""},
		{"suspended", scene{applied: job(`spec: {suspend: true}`)}, passes, "has not run"},
		{"complete and removed", scene{applied: job(), seen: see(ended("Complete")), deleted: true}, passes, ""},
		{"failed and removed", scene{applied: job(), seen: see(ended("Failed")), deleted: true}, fails, "BackoffLimitExceeded"},
		{"removed unseen", scene{applied: job(), deleted: true}, fails, "before kz saw how it ended"},

		{"a Ready Pod", bare("Always", isReady), passes, "ready"},
		{"a Pod still on its old image", bare("Always", isReady, `status: {observedGeneration: 1}`), waits, ""},
		{
			"a Pod that has just begun its task",
			bare("Never", isReady, `status: {containerStatuses: [{name: app, state: {running: {startedAt: "2030-01-01T11:59:58Z"}}}]}`), waits, "running",
		},
		{"a Pod that may yet fail", bare("Never", isReady), passes, "how it ends is unknown"},
		{"a Pod that succeeded", bare("Never", `status: {phase: Succeeded}`), passes, "complete"},
		{"a Pod that failed", bare("Never", hasFailed), fails, "exit code 4"},
	})
}

func TestClaimsAndServices(t *testing.T) {
	claim := func(layers ...string) *unstructured.Unstructured {
		return object(append([]string{kindOf("v1", "PersistentVolumeClaim"), `spec: {storageClassName: fast}`}, layers...)...)
	}
	late := see(event("shop", "WaitForFirstConsumer", "", "11:59"))
	noClass := scene{applied: claim(), seen: see(event("shop", "ProvisioningFailed", `storageclass.storage.k8s.io "fast" not found`, "11:59"))}
	balancer := kindOf("v1", "Service") + `, spec: {type: LoadBalancer}`
	checkVerdicts(t, []verdictCase{
		{"bound", scene{applied: claim(`status: {phase: Bound}`)}, passes, "bound"},
		{"lost", scene{applied: claim(`status: {phase: Lost}`)}, fails, "volume is gone"},
		{"new", scene{applied: claim()}, waits, ""},
		{"waits for a Pod", scene{applied: claim(), seen: late}, passes, "until a Pod uses it"},
		{"has found its Pod", scene{applied: claim(`metadata: {annotations: {volume.kubernetes.io/selected-node: a}}`), seen: late}, waits, ""},
		{"no such class", noClass, fails, "StorageClass does not exist"},
		{"a volume made by hand", noClass.with(peers{}, `apiVersion: v1, kind: PersistentVolume, spec: {storageClassName: fast}`), waits, ""},
		{"events cannot be listed", scene{applied: claim(), hidden: []string{claimEventsResource}}, passes, "cannot be read"},
		{"no address", scene{applied: object(balancer)}, passes, "no external address"},
		{"an address", scene{applied: object(balancer, `status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}`)}, passes, "has an address"},
	})
}
