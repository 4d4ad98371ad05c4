package change

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// A revision takes one ConfigMap for its record, and one for its manifest.
const configMapsPerRevision = 2

var errNoRoom = errors.New("the namespace's quota on ConfigMaps or Secrets has no room to spare; raise it, or lower historyLimit")

// claimWithinQuota is claim, and in the same round trip makes sure that kz's own ConfigMaps and Secrets will not
// take the room that the release needs.
func (s *shipment) claimWithinQuota(ctx context.Context) error {
	if !slices.ContainsFunc(s.plan.Entries, (*changeset.Entry).Pending) {
		return s.claim(ctx)
	}
	var (
		listing sync.WaitGroup
		quotas  []corev1.ResourceQuota
	)
	listing.Go(func() {
		// A quota that kz may not read is one that it cannot allow for.
		if list, err := s.cluster.Typed.CoreV1().ResourceQuotas(s.home.Namespace).List(ctx, metav1.ListOptions{}); err == nil {
			quotas = list.Items
		}
	})
	err := s.claim(ctx)
	listing.Wait()

	configMaps, _ := s.spare(quotas, manifest.ConfigMap, corev1.ResourceConfigMaps)
	if s.state.Version == "" {
		configMaps--
		s.stateless = s.stateless || configMaps < 0
	}
	secrets, hasSecrets := s.spare(quotas, manifest.Secret, corev1.ResourceSecrets)
	if s.cramped = configMaps < configMapsPerRevision; s.cramped {
		s.warnf(record.StageApply, "this run will not be in history: %v", errNoRoom)
	}
	if s.cramped || hasSecrets && secrets < 1 {
		s.revision.manifestStarted, s.revision.manifestErr = true, errNoRoom
	}
	return err
}

// spare returns how many objects of a kind the quotas leave once this change is made, and the next has generated its
// own anew. It also says whether the release has any of that kind.
func (s *shipment) spare(quotas []corev1.ResourceQuota, kind schema.GroupKind, name corev1.ResourceName) (count int64, used bool) {
	count = math.MaxInt32
	for _, quota := range quotas {
		for _, key := range []corev1.ResourceName{name, "count/" + name} {
			if hard, limited := quota.Spec.Hard[key]; limited {
				taken := quota.Status.Used[key]
				count = min(count, hard.Value()-taken.Value())
			}
		}
	}
	for _, entry := range s.plan.Entries {
		if !entry.Is(kind) || entry.Ref.Namespace != s.home.Namespace {
			continue
		}
		if used = true; entry.Action == record.Create {
			count--
		}
		if entry.Generated {
			count--
		}
	}
	return count, used
}
