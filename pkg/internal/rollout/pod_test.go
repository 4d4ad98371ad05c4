package rollout

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// rolling is a Deployment that waits for its one new Pod.
func rolling(seen ...metav1.Object) scene {
	return scene{applied: deployment(surging), seen: append(seen, replicaSet("new"))}
}

func (s scene) with(others peers, beside ...string) scene {
	s.others, s.beside = others, make([]*unstructured.Unstructured, len(beside))
	for i, text := range beside {
		s.beside[i] = object(text, `metadata: {namespace: prod}`)
	}
	return s
}

func TestImages(t *testing.T) {
	pull := func(message string, layers ...string) metav1.Object {
		return newPod(append(layers, waitsFor("ErrImagePull", message))...)
	}
	backingOff := newPod(waitsFor("ImagePullBackOff", `Back-off pulling image "shop:2"`))
	const sealed = `apiVersion: bitnami.com/v1alpha1, kind: SealedSecret, metadata: {name: registry}`
	checkVerdicts(t, []verdictCase{
		{"no such tag", rolling(pull(`failed to resolve reference "shop:2": shop:2: not found`)), fails, "image shop:2 cannot be pulled"},
		{"an invalid name", rolling(newPod(waitsFor("InvalidImageName", ""))), fails, "not a valid image name"},
		{"never pulled", rolling(newPod(waitsFor("ErrImageNeverPull", ""))), fails, "imagePullPolicy"},
		{"denied", rolling(pull("401 Unauthorized")), fails, "imagePullSecrets"},
		{"denied until an operator makes the Secret", rolling(pull("401 Unauthorized", `spec: {imagePullSecrets: [{name: registry}]}`)).with(peers{}, sealed), waits, ""},
		{"a slow registry", rolling(pull("dial tcp: i/o timeout")), waits, "reach the registry"},
		{"throttled", rolling(pull("429 Too Many Requests")), waits, ""},
		{"a name that reads like an outage", rolling(pull(`failed to resolve reference "r.io/timeout:1": r.io/timeout:1: not found`)), fails, ""},
		{"a gateway's own status", rolling(pull("failed to resolve reference: unexpected status from HEAD request: 522 ")), waits, ""},
		{"a token service that is down", rolling(pull("failed to authorize: failed to fetch anonymous token: 504 Gateway Time-out")), waits, ""},
		{"a broken stream", rolling(pull("failed to copy: stream error: stream ID 5; INTERNAL_ERROR")), waits, ""},
		{"a race on the node", rolling(pull("failed to extract layer: content digest sha256:5c: not found")), waits, ""},
		{"an expired link to a layer", rolling(pull("failed to copy: httpReadSeeker: unexpected status code: 403 Forbidden")), waits, ""},
		{"an unknown host", rolling(pull("dial tcp: lookup r.oi: no such host")), failsLater, "registry's name"},
		{"no such tag, under CRI-O", rolling(pull("reading manifest 2 in r.io/shop: manifest unknown")), fails, ""},
		{"a back-off of unknown cause", rolling(backingOff), waits, ""},
		{"a back-off after a final answer", rolling(backingOff,
			event("shop-new-a", "Failed", `Failed to pull image "shop:2": manifest unknown`, "11:59")), fails, ""},
		{"a back-off after an outage", rolling(backingOff,
			event("shop-new-a", "Failed", `Failed to pull image "shop:2": 503 Service Unavailable`, "11:59")), waits, ""},
	})
}

func TestCrashes(t *testing.T) {
	const (
		database = `apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}`
		fixed    = `apiVersion: v1, kind: ConfigMap, metadata: {name: settings, managedFields: [{time: "2030-01-01T11:59:58Z"}]}`
	)
	starting, longUp := peers{starting: true, startingUntil: noon}, peers{startingUntil: noon.Add(-time.Minute)}
	restarted := func(clock string) scene {
		return scene{applied: deployment(rolledOut), seen: see(replicaSet("new"), newPod(isReady, `status: {containerStatuses: [{name: app,
			ready: true, restartCount: 4, state: {running: {startedAt: "2030-01-01T`+clock+`Z"}}, lastState: `+shortRun+`}]}`))}
	}
	ended := func(how string) scene { return rolling(newPod(endedSo(3, `{terminated: {`+how+`}}`))) }
	initialising := func(status string) scene {
		return rolling(newPod(waitsFor("PodInitializing", ""), `spec: {initContainers: [{name: setup}]},
			status: {initContainerStatuses: [{name: setup, restartCount: 2, `+status+`}]}`))
	}
	checkVerdicts(t, []verdictCase{
		{"twice", rolling(newPod(crashed(2))), waits, "exit code 3"},
		{"three times", rolling(newPod(crashed(3))), fails, "kubectl logs pod/shop-new-a -n prod -c app --previous"},
		{"while a neighbour starts", rolling(newPod(crashed(3))).with(starting), waits, ""},
		{"once more while a neighbour starts", rolling(newPod(crashed(4))).with(starting), fails, ""},
		{"while its database starts", rolling(newPod(crashed(5))).with(starting, database), waits, ""},
		{"after its database came up", rolling(newPod(crashed(3))).with(longUp, database), fails, ""},
		{"before its config was fixed", rolling(newPod(crashed(9))).with(peers{}, fixed), waits, ""},
		{"after a long run", ended(`exitCode: 1, startedAt: "2030-01-01T09:00:00Z", finishedAt: "2030-01-01T11:59:59Z"`), waits, ""},
		{"out of memory", ended(`exitCode: 137, reason: OOMKilled`), fails, "out of memory"},
		{"no such command", ended(`exitCode: 128, reason: StartError, startedAt: "1970-01-01T00:00:00Z", finishedAt: "2030-01-01T11:59:59Z"`), fails, "cannot be started"},
		{"a clean exit", ended(`exitCode: 0`), fails, "has to keep running"},
		{"an init container", initialising(`state: ` + shortRun), fails, "exit code 3"},
		{"an init container that got through", initialising(`state: {terminated: {exitCode: 0}}, lastState: ` + shortRun), waits, "has not started"},
		{"Ready between two crashes", restarted("11:59:59"), waits, "crashed"},
		{"Ready for longer than last time", restarted("11:59:55"), passes, ""},
		{"Ready by a clock an hour ahead", restarted("13:00:00"), passes, ""},
	})
}

func TestWhatAPodLacks(t *testing.T) {
	const (
		certificate = `apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: shop}, spec: {secretName: tls}`
		binding     = `apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: bot}`
	)
	creating := newPod(waitsFor("ContainerCreating", ""))
	mount := func(message string) scene {
		return rolling(creating, event("shop-new-a", "FailedMount", message, "11:59"))
	}
	config := func(message string) scene { return rolling(newPod(waitsFor("CreateContainerConfigError", message))) }
	pending := func(message string) scene {
		return rolling(newPod(`spec: {nodeName: ""}, status: {conditions: [{type: PodScheduled, status: "False", message: '` + message + `'}]}`))
	}
	noSecret := mount(`MountVolume.SetUp failed for volume "v" : secret "tls" not found`)
	checkVerdicts(t, []verdictCase{
		{"a Secret", noSecret, fails, "Secret/tls does not exist"},
		{"a Secret that the release asks an operator for", noSecret.with(peers{}, certificate), waits, "Secret/tls"},
		{"a Secret that a starting neighbour may create", noSecret.with(peers{starting: true}, binding), waits, ""},
		{"a Secret that a running neighbour may create", noSecret.with(peers{}, binding), failsLater, ""},
		{"a Secret that no neighbour could create", noSecret.with(peers{starting: true}), fails, ""},
		{"an item", mount("configmap references non-existent config key: app.ini"), fails, "key app.ini is missing"},
		{"a slow mount", mount("failed to sync secret cache: timed out waiting for the condition"), waits, "cannot be mounted"},
		{"a ConfigMap", config(`configmap "settings" not found`), fails, "ConfigMap/settings does not exist"},
		{"a key", config("couldn't find key PORT in ConfigMap prod/settings"), fails, "key PORT is missing from ConfigMap/settings"},
		{"the kubelet's cache", config("failed to sync configmap cache: timed out waiting for the condition"), waits, ""},
		{"a user other than root", config("container has runAsNonRoot and image will run as root"), fails, "cannot be created"},
		{"a node", pending("0/3 nodes are available: 3 Insufficient cpu."), waits, "Insufficient cpu"},
		{"a claim", pending(`0/3 nodes are available: persistentvolumeclaim "data" not found.`), fails, "PersistentVolumeClaim/data"},
		{"a probe's blessing", rolling(newPod(`spec: {containers: [{name: app, readinessProbe: {}}]},
			status: {containerStatuses: [{name: app, state: {running: {}}}]}`)), waits, "readiness probe"},
	})
}

func TestRelapse(t *testing.T) {
	const restarted = `status: {containerStatuses: [{name: app, ready: true, restartCount: 1, state: {running: {}}, lastState: ` + shortRun + `}]}`
	for _, c := range []struct{ name, before, after, want string }{
		{"steady", "", "", ""},
		{"restarted earlier", restarted, restarted, ""},
		{"restarted and Ready again", "", restarted, "the container crashed with exit code 3"},
		{"down", "", crashed(1), "the container crashed with exit code 3"},
		{"unready", "", `status: {conditions: []}`, "the Pod was Ready, and is no longer"},
		{"deleted", "", isDraining, "the Pod was deleted"},
		{"drained", "", isDraining + `, status: {conditions: [{type: DisruptionTarget, reason: EvictionByEvictionAPI}]}`, ""},
		{"evicted by its node", "", `status: {phase: Failed, reason: Evicted}`, "the Pod failed"},
		{"ran to its end", "", `spec: {restartPolicy: Never}, status: {phase: Succeeded, conditions: []}`, ""},
	} {
		got := ""
		if found := regression(pod("a", "new", "new", isReady, c.before), pod("a", "new", "new", isReady, c.after), false); found != nil {
			got = found.summary
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestCrashBesideAnotherContainer(t *testing.T) {
	pair := func(restarts int, proxy string) *corev1.Pod {
		return pod("shop-new-a", "new", "new", fmt.Sprintf(`status: {containerStatuses: [
			{name: app, restartCount: %d, state: {waiting: {reason: CrashLoopBackOff}}, lastState: %s}, {name: proxy, %s}]}`, restarts, shortRun, proxy))
	}
	const starting, up = `state: {running: {}}`, `ready: true, state: {running: {}}`
	checkVerdicts(t, []verdictCase{
		{"it is starting", rolling(pair(4, starting)), waits, "crashed"},
		{"it is up", rolling(pair(2, up)), fails, "crashed"},
		{"it crashes too", rolling(pair(2, starting+", lastState: "+shortRun)), fails, "crashed"},
		{"it waits for an init container", rolling(pair(2, `state: {waiting: {reason: PodInitializing}}`)), fails, "crashed"},
	})
	for restarts, want := range map[int]string{2: waits, 3: fails} {
		tracker := rolling(pair(2, starting)).tracker()
		tracker.judgeDirty()
		tracker.store(delta{object: pair(restarts, up)})
		if got := fate(judge(tracker.viewOf(tracker.subjects[0], noon))); got != want {
			t.Errorf("at restart %d, after the proxy came up during restart 2: it %s, want %s", restarts, got, want)
		}
	}
}
