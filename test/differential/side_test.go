package differential

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/kubectl-kz/kubectl-kz/pkg/record"
	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

// side is the namespace of one of the two tools.
type side struct {
	*harness.Workspace
	t       *testing.T
	harness *harness.Harness
	client  dynamic.Interface
	dir     string
}

func newSide(t *testing.T, h *harness.Harness, name string) *side {
	t.Helper()
	s := &side{t: t, harness: h, client: dynamic.NewForConfigOrDie(h.API), dir: t.TempDir()}
	var err error
	s.Workspace, err = h.NewWorkspace(t.Context(), name, t.TempDir())
	harness.Must(t, err)
	t.Cleanup(func() { harness.Must(t, s.Remove(context.WithoutCancel(t.Context()))) })
	return s
}

func (s *side) writeFile(name, content string) string {
	harness.Must(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600))
	return name
}

func (s *side) writeManifests(manifests []map[string]any) string {
	list, err := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": manifests})
	harness.Must(s.t, err)
	return s.writeFile("manifests.json", string(list))
}

func (s *side) writeOverlay(manifests []map[string]any) {
	s.writeFile("kustomization.yaml", "resources: ["+s.writeManifests(manifests)+"]")
}

func (s *side) run(exitCodes []int, args ...string) (stdout []byte, stderr string) {
	cmd := exec.CommandContext(s.t.Context(), "env", args...) // It finds the program on the workspace's PATH.
	var messages bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = s.dir, s.Env, &messages
	stdout, err := cmd.Output()
	if !slices.Contains(exitCodes, cmd.ProcessState.ExitCode()) {
		s.t.Fatalf("%v: %v\n%s", args, err, &messages)
	}
	return stdout, messages.String()
}

func (s *side) mustRun(args ...string) { s.run([]int{0}, args...) }

func (s *side) runKubectl(manifests []map[string]any, args ...string) {
	if len(manifests) > 0 {
		s.mustRun(slices.Concat([]string{"kubectl"}, args, []string{"--validate=false", "-f", s.writeManifests(manifests)})...)
	}
}

// apply takes the merge keys from kubectl's own types, since it would parse the OpenAPI document again for each object.
func (s *side) apply(manifests []map[string]any) {
	s.runKubectl(manifests, "apply", "--openapi-patch=false")
}

func (s *side) runKz(exitCodes []int, command string, flags ...string) (result *record.Record, stderr string) {
	stdout, stderr := s.run(exitCodes, append([]string{s.harness.Plugin, command, ".", "--name", "histories", "-o", "json"}, flags...)...)
	result, err := s.harness.ParseRecord(stdout)
	harness.Must(s.t, err)
	return result, stderr
}

// objects returns the content of the namespace's objects, by name.
func (s *side) objects(kinds []kind) map[string]map[string]any {
	byName := map[string]map[string]any{}
	for _, k := range kinds {
		list, err := s.client.Resource(k.resource).Namespace(s.Namespace).List(s.t.Context(), metav1.ListOptions{LabelSelector: "!kubectl-kz/store"})
		harness.Must(s.t, err)
		for _, object := range list.Items {
			byName[object.GetName()] = content(&object)
		}
	}
	return byName
}

// write makes somebody else's write, and returns the object before and after it. Each apply has a manager of its own,
// so that it does not take back an earlier one.
func (s *side) write(h *history, w write, id string) (before, after map[string]any) {
	if w.by != applyingController {
		return s.update(h, string(w.by), func(object map[string]any) {
			if w.value == "" {
				remove(object, w.field.path)
			} else {
				set(object, w.field.path, parse(w.value))
			}
		})
	}
	objects := s.client.Resource(h.kind.resource).Namespace(s.Namespace)
	live, err := objects.Get(s.t.Context(), h.name, metav1.GetOptions{})
	harness.Must(s.t, err)
	applied := &unstructured.Unstructured{Object: h.identity()}
	set(applied.Object, w.field.path, parse(w.value))
	result, err := objects.Apply(s.t.Context(), h.name, applied, metav1.ApplyOptions{FieldManager: string(w.by) + "-" + id, Force: true})
	harness.Must(s.t, err)
	return content(live), content(result)
}

func (s *side) update(h *history, manager string, edit func(object map[string]any)) (before, after map[string]any) {
	objects := s.client.Resource(h.kind.resource).Namespace(s.Namespace)
	harness.Must(s.t, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		object, err := objects.Get(s.t.Context(), h.name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		before = content(object.DeepCopy())
		edit(object.Object)
		if object, err = objects.Update(s.t.Context(), object, metav1.UpdateOptions{FieldManager: manager}); err == nil {
			after = content(object)
		}
		return err
	}))
	return before, after
}

// content strips an object of what must differ between two namespaces, and of kubectl's annotation.
func content(object *unstructured.Unstructured) map[string]any {
	for _, path := range []string{
		"status", "spec.clusterIP", "spec.clusterIPs", "metadata.namespace", "metadata.uid", "metadata.resourceVersion",
		"metadata.generation", "metadata.creationTimestamp", "metadata.managedFields",
	} {
		remove(object.Object, path)
	}
	annotations := object.GetAnnotations()
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	delete(annotations, "deployment.kubernetes.io/revision")
	if len(annotations) == 0 {
		annotations = nil
	}
	object.SetAnnotations(annotations)
	return object.Object
}

// withoutNulls is for the kubectl commands that would make zero values of them. It changes the manifests.
func withoutNulls(manifests []map[string]any) []map[string]any {
	var strip func(node any)
	strip = func(node any) {
		switch node := node.(type) {
		case map[string]any:
			maps.DeleteFunc(node, func(_ string, value any) bool { return value == nil })
			for _, value := range node {
				strip(value)
			}
		case []any:
			for _, item := range node {
				strip(item)
			}
		}
	}
	for _, manifest := range manifests {
		strip(manifest)
	}
	return manifests
}
