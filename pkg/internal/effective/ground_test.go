package effective

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/podio"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

func TestWhatAnInitContainerLeavesBehind(t *testing.T) {
	const (
		source, out = "{name: v, mountPath: /in}", "{name: out, mountPath: /out}"
		volumes     = "{name: v, configMap: {name: c}}, {name: out, emptyDir: {}}"
	)
	for _, test := range []struct{ name, init, appMounts, afterChange string }{
		{"a copy of a file", "volumeMounts: [" + source + "," + out + "]", out, "A stale inferred 1"},
		{"a variable in a file", fromConfigMap + ", args: ['echo $A >/out/a'], volumeMounts: [" + out + "]", out, "A stale inferred 1"},
		{"a shared scratch folder", fromConfigMap + ", volumeMounts: [" + out + "]", out, "A unknown none"},
		{"the app mounts the key too", "volumeMounts: [" + source + "," + out + "]", source + "," + out, "A unknown none"},
		{"a migration", fromConfigMap, out, ""},
		{"a folder that the app does not see", "volumeMounts: [" + source + "," + out + "]", "", ""},
		{"a read-only mount", "volumeMounts: [" + source + ", {name: out, mountPath: /out, readOnly: true}]", out, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := story{pod: podWith(t, 1, "volumeMounts: ["+test.appMounts+"]", volumes)}
			s.pod.Spec.InitContainers = []corev1.Container{*decode[corev1.Container](t, "{name: init, "+test.init+"}")}
			s.pod.Status.InitContainerStatuses = []corev1.ContainerStatus{{
				Name: "init", ContainerID: "once", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{StartedAt: second(1)}},
			}}
			ended := observation{err: errNotRunning}
			if first := s.ship(ended, cm(0, "A=1")); test.afterChange != "" {
				expect(t, first, "A current inferred")
			}
			expect(t, s.ship(ended, cm(10, "A=2")), test.afterChange)
			expect(t, s.ship(ended), test.afterChange)
		})
	}
}

func immutable(name string, created int, pair string) *unstructured.Unstructured {
	object := config("ConfigMap/"+name, created, pair)
	object.Object["immutable"] = true
	object.SetCreationTimestamp(second(created))
	return object
}

func TestARecreatedImmutableSourceIsNeverInferredCurrent(t *testing.T) {
	replacePod := func(s *story, born int, name string) {
		s.pod = podWith(t, born, "envFrom: [{configMapRef: {name: "+name+"}}]", "")
		s.pod.Status.ContainerStatuses[0].ContainerID = fmt.Sprint(born)
	}
	for name, successor := range map[string]*unstructured.Unstructured{"immutable": immutable("c", 10, "A=2"), "mutable": cm(10, "A=2")} {
		t.Run(name, func(t *testing.T) {
			s := &story{pod: podWith(t, 1, fromConfigMap, "")}
			expect(t, s.ship(blind, immutable("c", 0, "A=1")), "A current inferred")
			expect(t, s.ship(blind, successor), "A stale inferred 1")
			replacePod(s, 20, "c")
			expect(t, s.ship(blind), "A unknown none")
			expect(t, s.ship(blind), "A unknown none")
			expect(t, s.ship(env("A=2")), "A current observed")
			expect(t, s.ship(blind), "A current inferred")

			replacePod(s, 40, "d")
			expect(t, s.ship(blind, immutable("d", 30, "A=3")), "A current inferred")
		})
	}
	// With no record, only a hash in the name rules it out.
	for name, want := range map[string]string{"c": "A unknown none", "c-g7t2k9b4mf": "A current inferred"} {
		s := &story{live: []*unstructured.Unstructured{immutable(name, 10, "A=2")}}
		replacePod(s, 20, name)
		expect(t, s.ship(blind), want)
	}
}

func TestAnApplyOfStringDataIsAWrite(t *testing.T) {
	secret := config("Secret/c", 0, "A=2", "B=1")
	secret.SetManagedFields(append(secret.GetManagedFields(), metav1.ManagedFieldsEntry{
		Time: new(second(10)), FieldsV1: metav1.NewFieldsV1(`{"f:stringData":{"f:A":{}}}`),
	}))
	for born, want := range map[int]string{1: "A unknown none; B current inferred", 11: "A current inferred; B current inferred"} {
		s := story{pod: podWith(t, born, fromSecret, ""), live: []*unstructured.Unstructured{secret}}
		expect(t, s.ship(blind), want)
	}
}

func TestWhatAProcessPutsInPlaceOfAValueLeavesNoTrace(t *testing.T) {
	seen := env("A=quince-password", "B=1")
	seen.viaDebugger = true
	s := story{pod: podWith(t, 1, fromConfigMap, "")}
	for _, step := range []struct {
		source *unstructured.Unstructured
		want   string
	}{
		{cm(0, "A=vault:a", "B=1"), "A unknown none; B current observed"},
		{cm(10, "A=vault:a", "B=2"), "A unknown none; B stale observed 1"},
		{cm(20, "B=2"), "A unknown none; B stale observed 1"},
	} {
		expect(t, s.ship(seen, step.source), step.want)
		written, _ := json.Marshal(s.earlier)
		for _, trace := range []string{"quince", mark(slot{record.ViaEnv, "A"}, content{"quince-password", true})} {
			if strings.Contains(string(written), trace) {
				t.Errorf("the record has %s: %s", trace, written)
			}
		}
	}

	// The reference itself changes: that is stale, by inference.
	s = story{pod: podWith(t, 1, fromConfigMap, ""), live: []*unstructured.Unstructured{cm(0, "A=vault:a")}}
	expect(t, s.ship(seen, cm(10, "A=vault:b")), "A stale inferred vault:a")
}

func TestADebuggerThatSeesItsOwnProcessObservesOnlyVolumes(t *testing.T) {
	const mounts = ", volumeMounts: [{name: v, mountPath: /e}, {name: v, mountPath: /etc/passwd, subPath: A}]"
	seen := env("PATH=/bin", podio.DebuggerVariable+"=true")
	seen.viaDebugger, seen.files = true, map[slot]podio.File{
		{record.ViaVolume, "/e/A"}:         {Content: []byte("1")},
		{record.ViaSubPath, "/etc/passwd"}: {Content: []byte("root:x:0:0")},
	}
	s := story{pod: podWith(t, 1, fromConfigMap+mounts, "{name: v, configMap: {name: c}}")}
	expect(t, s.ship(seen.ofTarget(), cm(0, "A=1")), "A current inferred; A current observed; A current inferred")
}

func TestMissingKeys(t *testing.T) {
	from := sourcesAmong([]*unstructured.Unstructured{cm(0, "A=1")})
	absent := manifest.NewRef(manifest.Secret, "", "absent")
	from[absent] = newSource(absent, nil)
	const mount = "volumeMounts: [{name: v, mountPath: /e}]"
	for test, want := range map[[2]string]string{
		{"envFrom: [{secretRef: {name: absent}}, {secretRef: {name: absent}, prefix: B}]"}:     "[{Secret/absent }]",
		{"envFrom: [{secretRef: {name: absent, optional: true}}]"}:                             "[]",
		{"envFrom: [{secretRef: {name: unread}}]"}:                                             "[]",
		{"env: [{name: X, valueFrom: {configMapKeyRef: {name: c, key: Z}}}]"}:                  "[{ConfigMap/c Z}]",
		{"env: [{name: X, valueFrom: {configMapKeyRef: {name: c, key: A}}}]"}:                  "[]",
		{mount, "{name: v, configMap: {name: c, items: [{key: Z, path: z}]}}"}:                 "[{ConfigMap/c Z}]",
		{mount, "{name: v, configMap: {name: c, optional: true, items: [{key: Z, path: z}]}}"}: "[]",
		{mount, "{name: v, projected: {sources: [{secret: {name: absent}}]}}"}:                 "[{Secret/absent }]",
		{mount, "{name: v, csi: {driver: d, nodePublishSecretRef: {name: absent}}}"}:           "[{Secret/absent }]",
		{"", "{name: v, secret: {secretName: absent}}"}:                                        "[]",
	} {
		var got []string
		for _, id := range missingKeys(podWith(t, 1, test[0], test[1]), from) {
			got = append(got, fmt.Sprintf("{%s %s}", id.source, id.key))
		}
		expect(t, fmt.Sprint(got), want)
	}
}
