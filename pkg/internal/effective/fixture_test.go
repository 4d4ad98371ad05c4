package effective

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// second returns the time so many seconds into a test's story.
func second(n int) metav1.Time { return metav1.NewTime(time.Unix(1_800_000_000+int64(n), 0)) }

// config returns "Kind/name" with the given key=value pairs, created at second 0 and last written at a later one.
func config(id string, written int, pairs ...string) *unstructured.Unstructured {
	kind, name, _ := strings.Cut(id, "/")
	data, owned := map[string]any{}, []string{`".":{}`}
	for _, pair := range pairs {
		key, text, _ := strings.Cut(pair, "=")
		if kind == "Secret" {
			text = base64.StdEncoding.EncodeToString([]byte(text))
		}
		data[key], owned = text, append(owned, fmt.Sprintf(`"f:%s":{}`, key))
	}
	object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": kind, "data": data}}
	object.SetName(name)
	object.SetResourceVersion(fmt.Sprint(id, written))
	object.SetCreationTimestamp(second(0))
	object.SetManagedFields([]metav1.ManagedFieldsEntry{{
		Time: new(second(written)), FieldsV1: metav1.NewFieldsV1(`{"f:data":{` + strings.Join(owned, ",") + "}}"),
	}})
	return object
}

func decode[T any](t *testing.T, text string) *T {
	t.Helper()
	into := new(T)
	if err := yaml.UnmarshalStrict([]byte(text), into); err != nil {
		t.Fatal(err)
	}
	return into
}

// podWith returns a Pod that was created and started at a second, with fields of its one container and its volumes.
func podWith(t *testing.T, born int, container, volumes string) *corev1.Pod {
	t.Helper()
	pod := decode[corev1.Pod](t, "{metadata: {name: web-0, uid: u}, spec: {containers: [{name: main, "+container+"}], volumes: ["+volumes+"]}}")
	pod.CreationTimestamp = second(born)
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: "main", ContainerID: "first", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: second(born)}},
	}}
	return pod
}
