package rollout

import (
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/configref"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// release is what the applied objects say about whether a problem can go away by itself.
type release struct {
	objects map[manifest.Ref]*unstructured.Unstructured
	byName  map[string][]*unstructured.Unstructured
	// operators counts custom resources and role bindings: without one, nothing here can create a Secret.
	operators int
	// backends counts what apps tend to crash without, and what is slow to start: databases and migrations.
	backends int
	// mentioned holds each string in the objects that ask an operator for something.
	mentioned func() map[string]bool
}

func newRelease(targets []Target) *release {
	r := &release{objects: make(map[manifest.Ref]*unstructured.Unstructured, len(targets)), byName: map[string][]*unstructured.Unstructured{}}
	for _, target := range targets {
		ref := target.ref()
		r.objects[ref], r.byName[ref.Name] = target.Object, append(r.byName[ref.Name], target.Object)
		if kind := ref.GroupKind(); manifest.IsCustom(kind) || kind == manifest.RoleBinding || kind == manifest.ClusterRoleBinding {
			r.operators++
		}
		if isBackend(ref.GroupKind()) {
			r.backends++
		}
	}
	r.mentioned = sync.OnceValue(r.requests)
	return r
}

func isBackend(kind schema.GroupKind) bool {
	return kind == manifest.StatefulSet || kind == manifest.Job || manifest.IsCustom(kind)
}

func (r *release) hasBackendBesides(ref manifest.Ref) bool {
	return r.backends > 1 || r.backends == 1 && !isBackend(ref.GroupKind())
}

// requests covers a SealedSecret's name, a Certificate's secretName, an Ingress's TLS Secret under cert-manager,
// and a Service that asks for a serving certificate by annotation.
func (r *release) requests() map[string]bool {
	words := map[string]bool{}
	for ref, object := range r.objects {
		switch {
		case manifest.IsCustom(ref.GroupKind()):
			words[ref.Name] = true
			collectStrings(object.Object["spec"], words)
		case ref.Kind == "Ingress":
			collectStrings(manifest.MapAt(object.Object, "spec")["tls"], words)
		case ref.GroupKind() == manifest.Service:
			for key, value := range object.GetAnnotations() {
				words[value] = words[value] || strings.Contains(key, "secret")
			}
		}
	}
	return words
}

// namedBy returns the objects that the fields of a spec refer to by kind and name.
func (r *release) namedBy(object *unstructured.Unstructured) []*unstructured.Unstructured {
	var named []*unstructured.Unstructured
	spec := manifest.MapAt(object.Object, "spec")
	for field := range spec {
		for _, reference := range append(manifest.MapsAt(spec, field), manifest.MapAt(spec, field)) {
			for _, other := range r.byName[manifest.StringAt(reference, "name")] {
				if other.GetKind() == manifest.StringAt(reference, "kind") {
					named = append(named, other)
				}
			}
		}
	}
	return named
}

func collectStrings(value any, into map[string]bool) {
	switch value := value.(type) {
	case string:
		into[value] = true
	case []any:
		for _, item := range value {
			collectStrings(item, into)
		}
	case map[string]any:
		for _, item := range value {
			collectStrings(item, into)
		}
	}
}

// reconfigured reports whether a ConfigMap or Secret of the release that the Pod uses was written after a moment.
// What went wrong before then may not go wrong again.
func (r *release) reconfigured(pod *corev1.Pod, after time.Time) bool {
	return slices.ContainsFunc(configref.InPod(&pod.Spec), func(reference configref.Reference) bool {
		source := r.objects[reference.Source(pod.Namespace)]
		return source != nil && manifest.LastWrite(source).After(after)
	})
}
