package effective

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/configref"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

var (
	errNotRead   = errors.New("kz has not read it")
	errForbidden = errors.New("reading it is forbidden")
)

// source is one version of a ConfigMap or Secret.
type source struct {
	ref manifest.Ref
	// object is nil if there is none, or if err says why it could not be read.
	object *unstructured.Unstructured
	err    error
	// text holds the keys that can become variables. Files also come from binary.
	text, binary map[string]string
	// former holds the keys that it is known to have lost.
	former map[string]bool

	// lastWrite is the time of its latest write, and keyWrites the latest at which each key can have changed.
	lastWrite time.Time
	keyWrites map[string]time.Time
}

func newSource(ref manifest.Ref, object *unstructured.Unstructured) *source {
	s := &source{ref: ref, object: object, former: map[string]bool{}}
	if object != nil {
		s.text, s.binary = valuesAt(object, "data", s.isSecret()), valuesAt(object, "binaryData", true)
		s.readWriteTimes()
	}
	return s
}

func valuesAt(object *unstructured.Unstructured, field string, encoded bool) map[string]string {
	values := map[string]string{}
	for key, raw := range manifest.MapAt(object.Object, field) {
		values[key], _ = raw.(string)
		if encoded {
			plain, _ := base64.StdEncoding.DecodeString(values[key]) // The server wrote it.
			values[key] = string(plain)
		}
	}
	return values
}

// readWriteTimes goes by the field managers. Each has only the time of its latest write, to any of its fields.
func (s *source) readWriteTimes() {
	s.keyWrites = map[string]time.Time{}
	for _, entry := range s.object.GetManagedFields() {
		var owned struct {
			Data       map[string]struct{} `json:"f:data"`
			BinaryData map[string]struct{} `json:"f:binaryData"`
		}
		if entry.Time == nil || entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &owned) != nil {
			continue
		}
		s.lastWrite = later(s.lastWrite, entry.Time.Time)
		for _, fields := range []map[string]struct{}{owned.Data, owned.BinaryData} {
			for field := range fields {
				s.keyWrites[field] = later(s.keyWrites[field], entry.Time.Time)
			}
		}
	}
}

// written returns the latest time at which a key can have been set or removed, or zero if the API does not tell.
func (s *source) written(key string) time.Time {
	if s.file(key).set {
		return s.keyWrites["f:"+key]
	}
	return s.lastWrite
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (s *source) isSecret() bool { return s.ref.GroupKind() == manifest.Secret }

// variable returns what a key gives the environment. The kubelet leaves a ConfigMap's binaryData out of it.
func (s *source) variable(key string) content {
	text, set := s.text[key]
	return content{text, set}
}

// file returns what a key gives a volume.
func (s *source) file(key string) content {
	if text, set := s.binary[key]; set {
		return content{text, true}
	}
	return s.variable(key)
}

// had notes that an earlier version held a key.
func (s *source) had(key string) {
	if !s.file(key).set {
		s.former[key] = true
	}
}

// keys returns the keys that it has or had, in order.
func (s *source) keys() []string {
	keys := slices.AppendSeq(slices.AppendSeq(slices.Collect(maps.Keys(s.former)), maps.Keys(s.text)), maps.Keys(s.binary))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// version identifies this version of the object without a trace of its content.
func (s *source) version() string {
	if s.object == nil {
		return s.ref.String()
	}
	return fmt.Sprint(s.object.GetUID(), "@", s.object.GetResourceVersion())
}

// sources holds the ConfigMaps and Secrets at one moment.
type sources map[manifest.Ref]*source

func sourcesAmong(objects []*unstructured.Unstructured) sources {
	all := sources{}
	for _, object := range objects {
		if object != nil && isSource(manifest.RefOf(object)) {
			all[manifest.RefOf(object)] = newSource(manifest.RefOf(object), object)
		}
	}
	return all
}

func isSource(ref manifest.Ref) bool {
	return ref.GroupKind() == manifest.ConfigMap || ref.GroupKind() == manifest.Secret
}

func (s sources) get(ref manifest.Ref) *source {
	if found := s[ref]; found != nil {
		return found
	}
	return &source{ref: ref, err: errNotRead}
}

// succeed notes the keys of the versions that these have replaced.
func (s sources) succeed(before sources) {
	for ref, old := range before {
		if now := s[ref]; now != nil && now != old {
			for _, key := range old.keys() {
				now.had(key)
			}
		}
	}
}

// fetch adds those of the named sources that are lacking, from the server.
func (s sources) fetch(ctx context.Context, cluster *kube.Cluster, refs []manifest.Ref) {
	lacking := map[manifest.Ref][]string{}
	for _, ref := range slices.Compact(slices.SortedFunc(slices.Values(refs), manifest.Ref.Compare)) {
		if s[ref] == nil {
			group := manifest.NewRef(ref.GroupKind(), ref.Namespace, "")
			lacking[group] = append(lacking[group], ref.Name)
		}
	}
	var mu sync.Mutex
	kube.Each(slices.Collect(maps.Keys(lacking)), func(_ int, group manifest.Ref) {
		answers := cluster.GetAll(ctx, resourceOf(group), group.Namespace, lacking[group])
		mu.Lock()
		defer mu.Unlock()
		for i, answer := range answers {
			ref := manifest.NewRef(group.GroupKind(), group.Namespace, lacking[group][i])
			s[ref] = newSource(ref, answer.Object)
			if s[ref].err = answer.Err; apierrors.IsForbidden(answer.Err) {
				s[ref].err = errForbidden
			}
		}
	})
}

// sourcesOf returns the sources that a Pod's containers take values from.
func sourcesOf(namespace string, spec *corev1.PodSpec) []manifest.Ref {
	var refs []configref.Reference
	for _, container := range configref.Containers(spec) {
		refs = append(refs, configref.InContainer(container)...)
	}
	for i := range spec.Volumes {
		if configref.HoldsConfig(&spec.Volumes[i]) {
			refs = append(refs, configref.InVolume(&spec.Volumes[i])...)
		}
	}
	named := make([]manifest.Ref, len(refs))
	for i, ref := range refs {
		named[i] = ref.Source(namespace)
	}
	return named
}
