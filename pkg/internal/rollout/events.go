package rollout

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// eventLog holds events by the UID of the object that they are about, so a predecessor's never count, then by name.
type eventLog map[types.UID]map[string]*corev1.Event

func (log eventLog) add(event *corev1.Event) {
	about := event.InvolvedObject.UID
	if log[about] == nil {
		log[about] = map[string]*corev1.Event{}
	}
	log[about][event.Name] = event
}

// about returns an object's events, the latest first.
func (log eventLog) about(uid types.UID) []*corev1.Event {
	return slices.SortedFunc(maps.Values(log[uid]), func(a, b *corev1.Event) int {
		return cmp.Or(lastSeen(b).Compare(lastSeen(a)), cmp.Compare(b.Name, a.Name))
	})
}

// latest returns an object's latest event with one of the reasons, or nil.
func (log eventLog) latest(uid types.UID, reasons ...string) *corev1.Event {
	for _, event := range log.about(uid) {
		if slices.Contains(reasons, event.Reason) {
			return event
		}
	}
	return nil
}

// lastSeen reads whichever of the two event APIs the reporter used.
func lastSeen(event *corev1.Event) time.Time {
	switch {
	case event.Series != nil:
		return event.Series.LastObservedTime.Time
	case !event.LastTimestamp.IsZero():
		return event.LastTimestamp.Time
	}
	return event.EventTime.Time
}
