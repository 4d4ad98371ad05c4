package manifest

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// LastWrite returns when anything but the object's status last changed, to the second.
func LastWrite(object metav1.Object) time.Time {
	if entry := LastEntry(object, false); entry != nil {
		return entry.Time.Time
	}
	return object.GetCreationTimestamp().Time
}

// LastEntry returns the latest write to the status subresource, or to the rest, or nil.
func LastEntry(object metav1.Object, toStatus bool) *metav1.ManagedFieldsEntry {
	var last *metav1.ManagedFieldsEntry
	for _, entry := range object.GetManagedFields() {
		if (entry.Subresource == "status") == toStatus && entry.Time != nil && (last == nil || !entry.Time.Before(last.Time)) {
			last = &entry
		}
	}
	return last
}
