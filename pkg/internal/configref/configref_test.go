package configref

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

const everyReference = `
imagePullSecrets: [{name: registry}]
initContainers:
- {name: prepare, envFrom: [{secretRef: {name: setup, optional: true}}]}
containers:
- name: main
  env:
  - {name: PLAIN, value: text}
  - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
  - {name: MODE, valueFrom: {configMapKeyRef: {name: settings, key: mode}}}
  - {name: TOKEN, valueFrom: {secretKeyRef: {name: login, key: token, optional: false}}}
  envFrom: [{prefix: DB_, configMapRef: {name: database}}]
ephemeralContainers:
- {name: debug, envFrom: [{configMapRef: {name: tools}}]}
volumes:
- {name: scratch, emptyDir: {}}
- {name: pages, configMap: {name: pages, items: [{key: home, path: index.html}]}}
- {name: tls, secret: {secretName: tls, optional: true}}
- {name: both, projected: {sources: [{secret: {name: first}}, {downwardAPI: {}}, {configMap: {name: second}}]}}
- {name: disk, csi: {driver: d, nodePublishSecretRef: {name: driver}}}
- {name: kube-api-access-x7k2p, projected: {sources: [{configMap: {name: kube-root-ca.crt}}]}}
`

func parse(t *testing.T) *corev1.PodSpec {
	t.Helper()
	spec := &corev1.PodSpec{}
	if err := yaml.UnmarshalStrict([]byte(everyReference), spec); err != nil {
		t.Fatal(err)
	}
	return spec
}

func TestInPodFindsEveryReferenceInTheKubeletsOrder(t *testing.T) {
	vias := map[Via]string{Env: "env", EnvFrom: "envFrom", Volume: "volume", Credentials: "credentials"}
	var got []string
	for _, r := range InPod(parse(t)) {
		text := fmt.Sprintln(r.Source("shop"), vias[r.Via], r.Key, r.Prefix, len(r.Items), r.Optional)
		got = append(got, strings.Join(strings.Fields(text), " "))
	}
	want := []string{
		"Secret/setup envFrom 0 true",
		"ConfigMap/database envFrom DB_ 0 false",
		"ConfigMap/settings env mode 0 false",
		"Secret/login env token 0 false",
		"ConfigMap/tools envFrom 0 false",
		"ConfigMap/pages volume 1 false",
		"Secret/tls volume 0 true",
		"Secret/first volume 0 false",
		"ConfigMap/second volume 0 false",
		"Secret/driver credentials 0 false",
		"ConfigMap/kube-root-ca.crt volume 0 false",
		"Secret/registry credentials 0 false",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s", strings.Join(got, "\n"))
	}
}

func TestAReferenceCanBeRewrittenInPlace(t *testing.T) {
	spec := parse(t)
	for _, ref := range InPod(spec) {
		*ref.Name = "renamed"
	}
	for _, ref := range InPod(spec) {
		if *ref.Name != "renamed" {
			t.Errorf("%s kept its name", ref.Source(""))
		}
	}
}

func TestHoldsConfigLeavesOutWhatNoAuthorChose(t *testing.T) {
	var got []string
	for _, volume := range parse(t).Volumes {
		if HoldsConfig(&volume) {
			got = append(got, volume.Name)
		}
	}
	if want := []string{"pages", "tls", "both"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// A Secret that this package overlooks would be deleted as unused, so a new kind of volume must not slip by.
func TestEveryVolumeTypeThatNamesASecretIsKnown(t *testing.T) {
	for kind := range reflect.TypeFor[corev1.VolumeSource]().Fields() {
		for field := range kind.Type.Elem().Fields() {
			if !strings.Contains(field.Name, "Secret") || field.Name == "SecretFile" {
				continue
			}
			source := reflect.New(kind.Type.Elem())
			if field.Type.Kind() == reflect.Pointer {
				source.Elem().FieldByIndex(field.Index).Set(reflect.New(field.Type.Elem()))
			}
			var volume corev1.Volume
			reflect.ValueOf(&volume.VolumeSource).Elem().FieldByIndex(kind.Index).Set(source)
			if len(InVolume(&volume)) != 1 {
				t.Errorf("%s.%s is overlooked", kind.Name, field.Name)
			}
		}
	}
}
