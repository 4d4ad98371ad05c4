package lock

import (
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestOnlyTheServersClockCounts(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for name, test := range map[string]struct {
		holder                  string
		lastWrite, holdersClaim time.Duration
		held                    bool
	}{
		"renewed by a holder whose clock is behind": {"a", -time.Second, -time.Hour, true},
		"left by a holder whose clock is ahead":     {"a", -time.Minute, time.Hour, false},
		"at the very end of its duration":           {"a", -duration, -duration, true},
		"given up":                                  {"", 0, 0, false},
	} {
		t.Run(name, func(t *testing.T) {
			lease := &coordinationv1.Lease{
				ObjectMeta: metav1.ObjectMeta{
					CreationTimestamp: metav1.NewTime(now.Add(-time.Hour)),
					ManagedFields:     []metav1.ManagedFieldsEntry{{Time: new(metav1.NewTime(now.Add(test.lastWrite)))}},
				},
				Spec: coordinationv1.LeaseSpec{
					HolderIdentity: &test.holder, LeaseDurationSeconds: new(int32(duration.Seconds())),
					RenewTime: new(metav1.NewMicroTime(now.Add(test.holdersClaim))),
				},
			}
			if held := isHeld(lease, now); held != test.held {
				t.Errorf("held: %v, want %v", held, test.held)
			}
		})
	}
}
