package release

import (
	"context"
	"errors"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// A revision takes one ConfigMap for its record, and one for its manifest.
const configMapsPerRevision = 2

var errQuotaFull = errors.New("the namespace's quota on ConfigMaps or Secrets has no room left; raise it, or lower historyLimit")

// Quotas returns those of the release's namespace. A quota that kz may not read is one that it cannot allow for.
func (r *Release) Quotas(ctx context.Context) []corev1.ResourceQuota {
	list, err := r.cluster.Typed.CoreV1().ResourceQuotas(r.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil
	}
	return list.Items
}

// ReserveQuota makes the run store less, where kz's own ConfigMaps and Secrets would take the room that the entries need.
func (r *Release) ReserveQuota(quotas []corev1.ResourceQuota, entries []*changeset.Entry) {
	entries = changeset.Filter(entries, func(entry *changeset.Entry) bool { return entry.Ref.Namespace == r.Namespace })
	configMaps := quotaLeft(quotas, entries, manifest.ConfigMap, corev1.ResourceConfigMaps)
	if r.state.Version == "" {
		configMaps--
		r.forbidden = r.forbidden || configMaps < 0
	}
	secrets := quotaLeft(quotas, entries, manifest.Secret, corev1.ResourceSecrets)
	hasSecrets := slices.ContainsFunc(entries, func(entry *changeset.Entry) bool { return manifest.HoldsSecrets(entry.Desired) })
	if r.noQuotaForRecord = configMaps < configMapsPerRevision; r.noQuotaForRecord {
		r.journal.Warnf(record.StageApply, "this run will not be in history: %v", errQuotaFull)
	}
	r.noQuotaForManifest = r.noQuotaForRecord || hasSecrets && secrets < 1
}

// quotaLeft returns how many objects of a kind the quotas leave once this change is made, and the next has generated
// its own.
func quotaLeft(quotas []corev1.ResourceQuota, entries []*changeset.Entry, kind schema.GroupKind, name corev1.ResourceName) (count int64) {
	count = math.MaxInt32
	for _, quota := range quotas {
		for _, key := range []corev1.ResourceName{name, "count/" + name} {
			if hard, limited := quota.Spec.Hard[key]; limited {
				taken := quota.Status.Used[key]
				count = min(count, hard.Value()-taken.Value())
			}
		}
	}
	for _, entry := range entries {
		if !entry.Is(kind) {
			continue
		}
		if entry.Action == record.Create {
			count--
		}
		if entry.Generated {
			count--
		}
	}
	return count
}
