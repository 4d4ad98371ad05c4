package effective

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/podio"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/redact"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

const (
	fromConfigMap = "envFrom: [{configMapRef: {name: c}}]"
	fromSecret    = "envFrom: [{secretRef: {name: c}}]"
)

var blind = observation{err: podio.ErrNoCat}

func cm(written int, pairs ...string) *unstructured.Unstructured {
	return config("ConfigMap/c", written, pairs...)
}

func env(pairs ...string) observation {
	variables, _ := parseEnviron(podio.File{Content: []byte(strings.Join(pairs, "\x00"))}, false)
	return observation{env: variables}
}

// story follows one Pod through several runs, each of which knows the record of the one before.
type story struct {
	pod     *corev1.Pod
	live    []*unstructured.Unstructured
	earlier []record.Pod
}

// ship writes the objects, if there are any, and returns the verdicts on what is then seen.
func (s *story) ship(seen observation, objects ...*unstructured.Unstructured) string {
	in := Input{Earlier: s.earlier, Secrets: &redact.Redactor{}}
	if objects != nil {
		in.Previous, s.live = s.live, objects
	}
	in.Live = s.live
	check := podCheck{OwnedPod: workload.OwnedPod{Pod: s.pod}}
	view := newChecker(nil, in).newContainerView(check.OwnedPod, podContainers(&s.pod.Spec)[0])
	view.workloadCreated = second(0)
	check.containers = []containerCheck{{status: view.status, held: view.judgeAll(seen)}}
	s.earlier = []record.Pod{check.record()}
	var verdicts []string
	for _, f := range check.containers[0].held {
		verdicts = append(verdicts, strings.TrimSpace(fmt.Sprintln(f.Key, f.Verdict, f.Evidence, f.Found)))
	}
	return strings.Join(verdicts, "; ")
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestARemovedKeyStaysStaleUntilThePodIsReplaced(t *testing.T) {
	s := story{pod: podWith(t, 1, fromConfigMap, "")}
	expect(t, s.ship(env("A=1", "PATH=/bin"), cm(0, "A=1")), "A current observed")
	expect(t, s.ship(env("A=1", "PATH=/bin"), cm(10)), "A stale observed 1")
	expect(t, s.ship(env("A=1", "PATH=/bin")), "A stale observed 1")

	s.pod = podWith(t, 20, fromConfigMap, "")
	s.pod.UID = "successor"
	expect(t, s.ship(env("A=1", "PATH=/bin")), "") // The image sets it.
}

func TestARemovedKeyNeedsNoRecordInTheRunThatRemovesIt(t *testing.T) {
	for born, want := range map[int]string{1: "A stale observed 1", 10: "A stale observed 1", 11: ""} {
		s := story{pod: podWith(t, born, fromConfigMap, ""), live: []*unstructured.Unstructured{cm(0, "A=1")}}
		expect(t, s.ship(env("A=1"), cm(10)), want)
	}
}

func TestOnlyTheContainerKnowsFieldsAndServiceLinks(t *testing.T) {
	const container = `env: [{name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}},
		{name: P, valueFrom: {configMapKeyRef: {name: c, key: P}}}, {name: U, value: '$(IP) $(DB_SERVICE_HOST) $(APP_PORT) $(HOME) $(P)'}]`
	seen := env("IP=a", "DB_SERVICE_HOST=b", "APP_PORT=image", "HOME=/", "P=1", "U=a b $(APP_PORT) $(HOME) 1")
	s := story{pod: podWith(t, 1, container, "")}
	expect(t, s.ship(seen, cm(0, "P=1")), "P current observed; P current observed")
	expect(t, s.ship(seen, cm(10, "P=2")), `P stale observed 1; P stale observed "a b $(APP_PORT) $(HOME) 1"`)
}

func TestAnExpansionBlamesTheKeyThatChanged(t *testing.T) {
	s := story{pod: podWith(t, 1, fromConfigMap+", env: [{name: A, value: '$(A):$(B)'}, {name: B}]", "")}
	s.ship(env("A=host:80"), cm(0, "A=host", "B=80"))
	expect(t, s.ship(env("A=host:80"), cm(10, "A=host", "B=81")), "B stale observed host:80")
	expect(t, s.ship(env("A=host:80")), "B stale observed host:80")
}

func TestWhatMayBeAnOldSecretIsMasked(t *testing.T) {
	const container = "envFrom: [{configMapRef: {name: c}}, {secretRef: {name: c}}]"
	s := story{pod: podWith(t, 1, container, ""), live: []*unstructured.Unstructured{cm(0, "A=1"), config("Secret/c", 10)}}
	expect(t, s.ship(env("A=password")), "A stale observed ***")

	s = story{pod: podWith(t, 1, container, ""), live: []*unstructured.Unstructured{cm(10, "A=2"), config("Secret/c", 0)}}
	expect(t, s.ship(env("A=1")), "A stale observed 1")
}

func TestAnUnreadableSourceExcusesOnlyWhatItMayHaveSet(t *testing.T) {
	s := story{pod: podWith(t, 1, "envFrom: [{configMapRef: {name: c}}, {secretRef: {name: unread}}]", "")}
	seen := env("A=1", "B=password")
	expect(t, s.ship(seen, cm(0, "A=1", "B=1")), "* unknown none; A current observed; B unknown none")
	expect(t, s.ship(seen, cm(10, "A=2", "B=1")), "* unknown none; A stale observed 1; B unknown none")
	expect(t, s.ship(seen), "* unknown none; A stale observed 1; B unknown none")
}

func TestFiles(t *testing.T) {
	at := slot{record.ViaVolume, "/e/A"}
	file := func(f podio.File) observation { return observation{files: map[slot]podio.File{at: f}} }
	s := story{pod: podWith(t, 1, "volumeMounts: [{name: v, mountPath: /e}]", "{name: v, configMap: {name: c}}")}
	expect(t, s.ship(file(podio.File{Err: fs.ErrNotExist}), cm(0, "A=")), "A stale observed (not set)")
	expect(t, s.ship(file(podio.File{})), "A current observed")
	expect(t, s.ship(file(podio.File{Err: fs.ErrPermission})), "A current inferred")
	expect(t, s.ship(blind, cm(10, "A=1")), "A unknown none")
	expect(t, s.ship(file(podio.File{}), cm(20)), `A stale observed ""`)
	expect(t, s.ship(file(podio.File{Err: fs.ErrNotExist})), "")
}

func TestAVolumeThatLacksASourceOrKeyIsNotWaitedFor(t *testing.T) {
	for other, want := range map[string]string{
		"{name: absent}":                        "while ConfigMap/absent is missing",
		"{name: c, items: [{key: Z, path: z}]}": "while key Z of ConfigMap/c is missing",
		"{name: absent, optional: true}":        "has not refreshed",
	} {
		pod := podWith(t, 1, "volumeMounts: [{name: v, mountPath: /e}]", "{name: v, projected: {sources: [{configMap: "+other+"}, {configMap: {name: c}}]}}")
		c, now := newChecker(nil, Input{}), sourcesAmong([]*unstructured.Unstructured{cm(10, "A=2")})
		absent := manifest.NewRef(manifest.ConfigMap, "", "absent")
		now[absent] = newSource(absent, nil)
		c.updateSources(now)
		findings := c.newContainerView(workload.OwnedPod{Pod: pod}, &pod.Spec.Containers[0]).judgeAll(observation{})
		f := findings[slices.IndexFunc(findings, func(f finding) bool { return f.Key == "A" })]
		if frozen := strings.HasSuffix(want, "missing"); !strings.Contains(f.Reason, want) || f.pending == frozen || (len(missingKeys(pod, now)) > 0) != frozen {
			t.Errorf("beside %s: got %+v, want %q", other, f, want)
		}
	}
}

func TestASubPathFolderIsNotInferredToOutliveAChangeToItsVolume(t *testing.T) {
	const volume = "{name: v, configMap: {name: c, items: [{key: A, path: d/a}, {key: B, path: b}]}}"
	for subPath, want := range map[string]string{"d": "A unknown none", "d/a": "A current inferred"} {
		s := story{pod: podWith(t, 1, "volumeMounts: [{name: v, mountPath: /e, subPath: "+subPath+"}]", volume)}
		expect(t, s.ship(blind, cm(0, "A=1", "B=1")), "A current inferred")
		expect(t, s.ship(blind, cm(10, "A=1", "B=2")), want)
	}
}

func TestADebuggerDoesNotBlameWhatTheEntrypointChanged(t *testing.T) {
	s := story{pod: podWith(t, 1, fromConfigMap, "")}
	seen := env("A=rewritten")
	seen.viaDebugger = true
	expect(t, s.ship(seen, cm(0, "A=1")), "A unknown none")
	expect(t, s.ship(seen, cm(10, "A=1", "B=")), "A unknown none; B stale observed (not set)")
	s.earlier = nil
	expect(t, s.ship(seen), "A unknown none; B unknown none")
	if _, err := parseEnviron(podio.File{Content: []byte("nginx: master process\x00\x00")}, true); err == nil {
		t.Error("a process title passed for an environment")
	}
}

func TestInferenceFollowsAValueThroughARevert(t *testing.T) {
	s := story{pod: podWith(t, 0, fromConfigMap, "")}
	expect(t, s.ship(blind, cm(0, "A=1", "B=1")), "A current inferred; B current inferred")
	expect(t, s.ship(blind, cm(1, "A=2", "B=1")), "A stale inferred 1; B current inferred")
	expect(t, s.ship(blind), "A stale inferred 1; B current inferred")
	expect(t, s.ship(blind, cm(20, "A=3", "B=1")), "A stale inferred 1; B current inferred")
	expect(t, s.ship(blind, cm(30, "A=1")), "A current inferred; B stale inferred 1")
	expect(t, s.ship(observation{err: podio.ErrPodGone}), "A unknown none; B unknown none")
}

func TestInferenceOnASecretGoesByItsVersion(t *testing.T) {
	s := story{pod: podWith(t, 0, fromSecret, "")}
	expect(t, s.ship(blind, config("Secret/c", 0, "A=1", "B=1")), "A current inferred; B current inferred")
	expect(t, s.ship(blind, config("Secret/c", 10, "A=2", "B=1")), "A stale inferred ***; B current inferred")
	expect(t, s.ship(blind), "A stale inferred ***; B current inferred")
	expect(t, s.ship(blind, config("Secret/c", 20, "A=1", "B=1")), "A unknown none; B current inferred")
}

func TestInferenceFromTimesAlone(t *testing.T) {
	const subPath, volume = "volumeMounts: [{name: v, mountPath: /a, subPath: A}]", "{name: v, configMap: {name: c}}"
	for _, test := range []struct {
		name, container       string
		born, started, before int // The value is changed at second 100. It was last written at before.
		want                  string
	}{
		{"started before the change", fromConfigMap, 50, 50, 0, "A stale inferred 1"},
		{"created after it", fromConfigMap, 101, 101, 0, "A current inferred"},
		{"created after it, on a node whose clock is behind", fromConfigMap, 101, 40, 0, "A current inferred"},
		{"too close to call", fromConfigMap, 99, 99, 0, "A unknown none"},
		{"the change may be a revert", fromConfigMap, 50, 50, 70, "A unknown none"},
		{"restarted long after", fromConfigMap, 50, 200, 0, "A current inferred"},
		{"restarted, by a clock that may be ahead", fromConfigMap, 50, 110, 0, "A unknown none"},
		{"a subPath, started before", subPath, 50, 50, 0, "A stale inferred 1"},
		{"a subPath, restarted long after", subPath, 50, 200, 0, "A unknown none"},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := story{pod: podWith(t, test.born, test.container, volume), live: []*unstructured.Unstructured{cm(test.before, "A=1")}}
			s.pod.Status.ContainerStatuses[0].State.Running.StartedAt = second(test.started)
			expect(t, s.ship(blind, cm(100, "A=2")), test.want)
		})
	}
}

// In any history of ships, edits by hand, restarts and lost records, a verdict is right or unknown.
func TestInferenceNeverOverstates(t *testing.T) {
	pods := map[string]*corev1.Pod{"ConfigMap/c": podWith(t, 0, fromConfigMap, ""), "Secret/c": podWith(t, 0, fromSecret, "")}
	rapid.Check(t, func(t *rapid.T) {
		id := rapid.SampledFrom([]string{"ConfigMap/c", "Secret/c"}).Draw(t, "source")
		declared, now := map[string]string{"A": "otter-1", "B": "otter-1"}, 0
		held := maps.Clone(declared)
		object := func() []*unstructured.Unstructured {
			return []*unstructured.Unstructured{config(id, now, "A="+declared["A"], "B="+declared["B"])}
		}
		edit := func(t *rapid.T) []*unstructured.Unstructured {
			key := rapid.SampledFrom([]string{"A", "B"}).Draw(t, "key")
			declared[key] = rapid.SampledFrom([]string{"otter-1", "otter-2", "otter-3"}).Draw(t, "value")
			return object()
		}
		s := story{pod: pods[id].DeepCopy(), live: object()}
		restart := func(*rapid.T) {
			status := &s.pod.Status.ContainerStatuses[0]
			status.ContainerID, status.State.Running.StartedAt, held = fmt.Sprint(now), second(now), maps.Clone(declared)
		}
		run := func(t *rapid.T, objects ...*unstructured.Unstructured) {
			s.ship(rapid.SampledFrom([]observation{blind, env("A="+held["A"], "B="+held["B"])}).Draw(t, "observation"), objects...)
			for _, got := range s.earlier[0].Containers[0].Config {
				if got.Verdict != record.Unknown && (got.Verdict == record.Current) != (held[got.Key] == declared[got.Key]) {
					t.Fatalf("%+v, but it holds %s and should hold %s", got, held[got.Key], declared[got.Key])
				}
			}
			if written, _ := json.Marshal(s.earlier); id == "Secret/c" && (strings.Contains(string(written), "otter") ||
				strings.Contains(string(written), contentMark)) {
				t.Fatalf("the record gives a Secret away: %s", written)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"":            func(t *rapid.T) { now += rapid.SampledFrom([]int{1, 3, 100}).Draw(t, "pause") },
			"ship":        func(t *rapid.T) { run(t, edit(t)...) },
			"check":       func(t *rapid.T) { run(t) },
			"edit":        func(t *rapid.T) { s.live = edit(t) },
			"lose record": func(*rapid.T) { s.earlier = nil },
			"restart":     restart,
			"replace":     func(t *rapid.T) { restart(t); s.pod.CreationTimestamp = second(now) },
		})
	})
}
