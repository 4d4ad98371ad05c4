package rollout

import (
	"cmp"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

// subject is a target that is worth waiting for, with all that is known of it.
type subject struct {
	Target
	ref manifest.Ref
	// selector is nil unless the subject is a workload.
	selector *metav1.LabelSelector

	live        *unstructured.Unstructured
	gone        bool
	pods        map[types.UID]*corev1.Pod
	replicaSets map[types.UID]*appsv1.ReplicaSet

	// lastStarting holds each Pod as it was when one of its containers was last seen starting.
	lastStarting map[types.UID]*corev1.Pod

	verdict verdict
	// since holds when each of the verdict's troubles began to count against its patience.
	since map[troubleKey]time.Time
}

// world files what the feeds report under the subjects concerned, and remembers which need a new verdict.
type world struct {
	subjects []*subject
	byUID    map[types.UID]*subject
	index    selectorIndex
	// selectedBy holds the workloads whose selector matches each Pod.
	selectedBy map[types.UID][]*subject
	events     eventLog
	dirty      map[*subject]bool
}

func newWorld(targets []Target) *world {
	w := &world{
		byUID:      map[types.UID]*subject{},
		selectedBy: map[types.UID][]*subject{},
		events:     eventLog{},
		dirty:      map[*subject]bool{},
	}
	var workloads []*subject
	for _, target := range targets {
		if judgeOf(target.Object) == nil {
			continue
		}
		s := &subject{
			Target:       target,
			ref:          target.ref(),
			selector:     workload.Selector(target.Object),
			live:         target.Object,
			lastStarting: map[types.UID]*corev1.Pod{},
			pods:         map[types.UID]*corev1.Pod{},
			replicaSets:  map[types.UID]*appsv1.ReplicaSet{},
		}
		w.subjects = append(w.subjects, s)
		w.byUID[target.Object.GetUID()], w.dirty[s] = s, true
		if s.selector != nil {
			workloads = append(workloads, s)
		}
	}
	w.index = newSelectorIndex(workloads)
	return w
}

func (w *world) file(next change) {
	uid := next.object.GetUID()
	switch object := next.object.(type) {
	case *unstructured.Unstructured:
		if s := w.byUID[uid]; s != nil {
			s.live, s.gone, w.dirty[s] = object, next.gone, true
		}
	case *appsv1.ReplicaSet:
		if s := w.controllerOf(object); s != nil {
			s.replicaSets[uid], w.dirty[s] = object, true
			if next.gone {
				delete(s.replicaSets, uid)
			}
		}
	case *corev1.Pod:
		w.filePod(object, next.gone)
	case *corev1.Event:
		w.fileEvent(object, next.gone)
	}
}

func (w *world) filePod(pod *corev1.Pod, gone bool) {
	// A failed Job's Pod may be removed at once, and is all that says why it failed.
	if owner := w.controllerOf(pod); owner != nil && owner.ref.GroupKind() == manifest.Job && pod.Status.Phase == corev1.PodFailed {
		gone = false
	}
	for _, s := range w.selectedBy[pod.UID] {
		delete(s.pods, pod.UID)
		w.dirty[s] = true
	}
	delete(w.selectedBy, pod.UID)
	if gone {
		return
	}
	w.selectedBy[pod.UID] = w.index.selecting(pod)
	for _, s := range w.selectedBy[pod.UID] {
		s.pods[pod.UID], w.dirty[s] = pod, true
	}
}

func (w *world) fileEvent(event *corev1.Event, gone bool) {
	if gone {
		return // It expired, and is no less true.
	}
	w.events.add(event)
	about := event.InvolvedObject.UID
	if s := w.byUID[about]; s != nil {
		w.dirty[s] = true
	}
	for _, s := range w.selectedBy[about] {
		w.dirty[s] = true
	}
}

// controllerOf is safe to call from a feed.
func (w *world) controllerOf(object metav1.Object) *subject { return w.byUID[controllerUID(object)] }

func controllerUID(object metav1.Object) types.UID {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		return owner.UID
	}
	return ""
}

func byName[T metav1.Object](objects map[types.UID]T) []T {
	return slices.SortedFunc(maps.Values(objects), func(a, b T) int { return cmp.Compare(a.GetName(), b.GetName()) })
}
