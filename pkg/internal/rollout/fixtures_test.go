package rollout

import (
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/settings"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Every verdict is made at noon. Objects were created at 11:00, and Pods at 11:58.
var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// object merges YAML documents, later ones winning. Maps merge; anything else is replaced.
func object(layers ...string) *unstructured.Unstructured {
	content := map[string]any{}
	for _, layer := range layers {
		var fields map[string]any
		encoded, err := yaml.ToJSON([]byte("---\n{" + layer + "}"))
		if err == nil {
			err = json.Unmarshal(encoded, &fields)
		}
		if err != nil {
			panic(fmt.Sprintf("%s: %v", layer, err))
		}
		merge(content, fields)
	}
	return &unstructured.Unstructured{Object: content}
}

func merge(into, from map[string]any) {
	for key, value := range from {
		if inner, ok := value.(map[string]any); ok && manifest.MapAt(into, key) != nil {
			merge(manifest.MapAt(into, key), inner)
		} else {
			into[key] = value
		}
	}
}

func as[T any](layers ...string) *T {
	typed, err := manifest.As[T](object(layers...))
	if err != nil {
		panic(err)
	}
	return typed
}

const podTemplate = `template: {metadata: {labels: {app: shop}}, spec: {containers: [{name: app, image: "shop:2"}]}}`

// kindOf returns the first layer of the object named shop.
func kindOf(apiVersion, kind string) string {
	return fmt.Sprintf(`apiVersion: %s, kind: %s, metadata: {name: shop, namespace: prod, uid: shop, generation: 2,
		resourceVersion: "7", creationTimestamp: "2030-01-01T11:00:00Z"}`, apiVersion, kind)
}

func builtIn(kind string, layers ...string) *unstructured.Unstructured {
	apiVersion := "apps/v1"
	if kind == "Job" {
		apiVersion = "batch/v1"
	}
	return object(append([]string{
		kindOf(apiVersion, kind),
		`metadata: {annotations: {deployment.kubernetes.io/revision: "2", deprecated.daemonset.template.generation: "2"}}`,
		`spec: {replicas: 1, selector: {matchLabels: {app: shop}}, ` + podTemplate + `}`,
		`status: {observedGeneration: 2, updateRevision: new}`,
	}, layers...)...)
}

// replicaSet returns the Deployment's ReplicaSet "old" or "new".
func replicaSet(revision string, layers ...string) *appsv1.ReplicaSet {
	number := map[string]string{"old": "1", "new": "2"}[revision]
	return as[appsv1.ReplicaSet](append([]string{
		fmt.Sprintf(`metadata: {name: shop-%[1]s, namespace: prod, uid: %[1]s, ownerReferences: [{uid: shop, controller: true}],
			annotations: {deployment.kubernetes.io/revision: %[2]q}}`, revision, number),
		`spec: {` + podTemplate + `}`,
		`spec: {template: {spec: {containers: [{name: app, image: "shop:` + number + `"}]}}}`,
	}, layers...)...)
}

// pod returns a scheduled Pod of a revision. Its owner is "shop", or the UID of a ReplicaSet.
func pod(name, owner, revision string, layers ...string) *corev1.Pod {
	return as[corev1.Pod](append([]string{
		fmt.Sprintf(`metadata: {name: %[1]s, uid: %[1]s, namespace: prod, creationTimestamp: "2030-01-01T11:58:00Z",
			ownerReferences: [{name: shop-%[2]s, uid: %[2]s, controller: true}],
			labels: {app: shop, pod-template-hash: %[3]s, controller-revision-hash: %[3]s, pod-template-generation: %[4]q}}`,
			name, owner, revision, map[string]string{"old": "1", "new": "2"}[revision]),
		`spec: {nodeName: node, restartPolicy: Always, containers: [{name: app, image: "shop:2", envFrom: [{configMapRef: {name: settings}}]}]}`,
	}, layers...)...)
}

// Layers for a Pod.
const (
	isReady = `status: {phase: Running, conditions: [{type: Ready, status: "True"}],
		containerStatuses: [{name: app, ready: true, state: {running: {startedAt: "2030-01-01T11:58:01Z"}}}]}`
	isDraining = `metadata: {deletionTimestamp: "2030-01-01T12:00:30Z"}`
	hasFailed  = `status: {phase: Failed, containerStatuses: [{name: app, state: {terminated: {exitCode: 4}}}]}`
	shortRun   = `{terminated: {exitCode: 3, startedAt: "2030-01-01T11:59:50Z", finishedAt: "2030-01-01T11:59:51Z"}}`
)

func waitsFor(reason, message string) string {
	return fmt.Sprintf(`status: {containerStatuses: [{name: app, state: {waiting: {reason: %s, message: %q}}}]}`, reason, message)
}

func crashed(times int) string { return endedSo(times, shortRun) }

func endedSo(times int, run string) string {
	return fmt.Sprintf(`status: {containerStatuses: [{name: app, restartCount: %d, state: {waiting: {reason: CrashLoopBackOff}}, lastState: %s}]}`, times-1, run)
}

func event(about, reason, message, clock string) *corev1.Event {
	return as[corev1.Event](fmt.Sprintf(`metadata: {name: %[1]s.%[2]s}, involvedObject: {uid: %[1]s}, type: Warning,
		reason: %[2]s, message: %[3]q, lastTimestamp: "2030-01-01T%[4]s:00Z"`, about, reason, message, clock))
}

// scene is a cluster as the watchers have reported it.
type scene struct {
	applied *unstructured.Unstructured
	// seen may hold a later version of the applied object.
	seen    []metav1.Object
	deleted bool
	// owned is a Pod that has the applied object among its owners.
	owned  *corev1.Pod
	health []settings.Health
	// beside is the rest of the release.
	beside []*unstructured.Unstructured
	hidden []string
	others peers
	waited time.Duration
}

func see(objects ...metav1.Object) []metav1.Object { return objects }

func (s scene) tracker() *tracker {
	targets := []Target{{Object: s.applied, Source: manifest.Position{File: "base/shop.yaml", Line: 3}}}
	for i, other := range s.beside {
		other.SetUID(types.UID(fmt.Sprint("beside", i)))
		targets = append(targets, Target{Object: other})
	}
	t := newTracker(nil, targets, Options{Timeout: time.Minute, Health: s.health})
	t.began = noon.Add(-s.waited)
	t.listed[watchKey{podsResource, "prod"}], t.listed[watchKey{replicaSetsResource, "prod"}] = true, true
	for _, resource := range s.hidden {
		t.listed[watchKey{resource, "prod"}], t.refused[watchKey{resource, "prod"}] = false, true
	}
	for _, seen := range s.seen {
		t.store(delta{object: seen})
	}
	if s.owned != nil {
		t.store(delta{object: ownedPod{s.owned, t.subjects[0]}})
		t.subjects[0].podsChangedAt = noon
	}
	t.subjects[0].gone = s.deleted
	return t
}

func (s scene) verdict() verdict {
	t := s.tracker()
	v := t.viewOf(t.subjects[0], noon)
	v.others = s.others
	return judge(v)
}

// What becomes of a verdict if nothing changes.
const (
	passes     = "passes"
	waits      = "waits"
	fails      = "fails"
	failsLater = "fails later"
)

func fate(v verdict) string {
	switch {
	case v.state == record.RolloutDone:
		return passes
	case len(v.problems) == 0 || v.worst().grace == untilTimeout:
		return waits
	case v.worst().looksFinal():
		return fails
	}
	return failsLater
}

type verdictCase struct {
	name  string
	scene scene
	fate  string
	// says is part of the message, the note or the worst problem.
	says string
}

func checkVerdicts(t *testing.T, cases []verdictCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			got := c.scene.verdict()
			lines := []string{got.message}
			for _, remark := range got.notes {
				lines = append(lines, remark.text)
			}
			if len(got.problems) > 0 {
				worst := got.worst()
				lines = append(lines, worst.summary, worst.detail, worst.next)
			}
			if text := strings.Join(lines, "\n"); fate(got) != c.fate || !strings.Contains(text, c.says) {
				t.Errorf("it %s, saying:\n%s\nwant: it %s, saying %q", fate(got), text, c.fate, c.says)
			}
		})
	}
}
