package e2e

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

// restore creates the objects of a saved list, with their managed fields.
func (s *scenario) restore(args []string) {
	var list unstructured.UnstructuredList
	s.Check(list.UnmarshalJSON([]byte(s.ReadFile(args[0]))))
	client, err := dynamic.NewForConfig(s.harness.API)
	s.Check(err)
	var (
		ctx    = context.Background()
		uids   []string
		states []unstructured.Unstructured
	)
	for _, saved := range list.Items {
		resource, _ := meta.UnsafeGuessKindToResource(saved.GroupVersionKind())
		objects := client.Resource(resource).Namespace(saved.GetNamespace())
		created, err := objects.Create(ctx, &saved, metav1.CreateOptions{})
		s.Check(err)
		patch, err := json.Marshal(map[string]metav1.ObjectMeta{"metadata": {ManagedFields: saved.GetManagedFields()}})
		s.Check(err)
		if len(saved.GetManagedFields()) > 0 {
			_, err = objects.Patch(ctx, saved.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
			s.Check(err)
		}
		if uids = append(uids, string(saved.GetUID()), string(created.GetUID())); saved.GetLabels()["kubectl-kz/store"] == "state" {
			states = append(states, saved)
		}
	}
	for _, state := range states {
		s.replaceInState(ctx, state.GetNamespace(), state.GetName(), strings.NewReplacer(uids...))
	}
}

// replaceInState gives a release's state the new UIDs. No client can choose an object's UID, and with the old ones
// the release would look as if all its objects had been recreated.
func (s *scenario) replaceInState(ctx context.Context, namespace, name string, uids *strings.Replacer) {
	const key = "data.gz"
	configMaps := s.harness.Client.CoreV1().ConfigMaps(namespace)
	state, err := configMaps.Get(ctx, name, metav1.GetOptions{})
	s.Check(err)
	reader, err := gzip.NewReader(bytes.NewReader(state.BinaryData[key]))
	s.Check(err)
	text, err := io.ReadAll(reader)
	s.Check(err)

	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err = uids.WriteString(writer, string(text))
	s.Check(errors.Join(err, writer.Close()))
	sum := sha256.Sum256(compressed.Bytes())
	state.BinaryData[key], state.Annotations["kubectl-kz/sha256"] = compressed.Bytes(), hex.EncodeToString(sum[:])
	_, err = configMaps.Update(ctx, state, metav1.UpdateOptions{FieldManager: "kubectl-kz"})
	s.Check(err)
}
