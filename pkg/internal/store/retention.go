package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

const (
	// DefaultKeep is how many revisions of a release, or records of gc, stay in the cluster.
	DefaultKeep = 10
	// A part that no head names may belong to a write that is under way.
	orphanAge = time.Hour
)

// Trim deletes the records and manifests of all but the newest revisions. Zero keeps [DefaultKeep] of them.
// The last good revision stays, and so does the good one before it, to which a rollback would return.
func (r Release) Trim(ctx context.Context, keep int, state State) error {
	keep = cmp.Or(keep, DefaultKeep)
	if r.Name != "" && state.Revision <= keep {
		return nil
	}
	index, err := r.configMaps().index(ctx, r.labels().String())
	if err == nil {
		expired := expiredRevisions(index, keep, state)
		if r.Name == "" {
			expired = expiredRecords(index, keep)
		}
		err = r.remove(ctx, index, expired)
	}
	if err != nil {
		return fmt.Errorf("deleting old records in namespace %s: %w", r.Namespace, err)
	}
	return nil
}

// DeleteRevisions deletes the release's manifests with their Secrets. A killed run may have stored Secrets that no
// manifest names, so it also looks in the given namespaces, as far as the caller may.
func (r Release) DeleteRevisions(ctx context.Context, namespaces []string) error {
	isManifest := func(meta metav1.ObjectMeta) bool { return kindOf(meta) == kindRevision || kindOf(meta) == kindSecrets }
	index, err := r.configMaps().index(ctx, r.labels().String())
	if err == nil {
		err = each(namespaces, func(_ int, namespace string) error {
			if err := r.removeSecrets(ctx, namespace, isManifest); !apierrors.IsForbidden(err) {
				return err
			}
			return nil
		})
	}
	if err == nil {
		err = r.remove(ctx, index, isManifest)
	}
	if err != nil {
		return fmt.Errorf("deleting the stored manifests of release %s: %w", r.Name, err)
	}
	return nil
}

// expiry says whether a part has been kept for long enough.
type expiry func(metav1.ObjectMeta) bool

// remove deletes Secrets first, as only the ConfigMaps say where they are.
func (r Release) remove(ctx context.Context, index []metav1.ObjectMeta, expired expiry) error {
	configMaps := toDelete(index, expired, time.Now())
	var namespaces []string
	for _, meta := range configMaps {
		namespaces = append(namespaces, strings.FieldsFunc(meta.Annotations[secretsAnnotation], func(c rune) bool { return c == ',' })...)
	}
	slices.Sort(namespaces)
	err := each(slices.Compact(namespaces), func(_ int, namespace string) error { return r.removeSecrets(ctx, namespace, expired) })
	if err != nil {
		return err
	}
	return r.configMaps().remove(ctx, configMaps)
}

func (r Release) removeSecrets(ctx context.Context, namespace string, expired expiry) error {
	secrets, err := r.secretsIn(namespace).index(ctx, r.labels().String())
	if err != nil {
		return err
	}
	return r.secretsIn(namespace).remove(ctx, toDelete(secrets, expired, time.Now()))
}

// toDelete returns the parts that have expired, or that a rewritten or half-written document left behind.
func toDelete(index []metav1.ObjectMeta, expired expiry, now time.Time) []metav1.ObjectMeta {
	checksums := map[string]string{}
	for _, meta := range index {
		checksums[meta.Name] = meta.Annotations[checksumAnnotation]
	}
	return slices.DeleteFunc(slices.Clone(index), func(meta metav1.ObjectMeta) bool {
		orphaned := !isHead(meta) && checksums[meta.Annotations[headAnnotation]] != meta.Annotations[checksumAnnotation] &&
			now.Sub(meta.CreationTimestamp.Time) > orphanAge
		return kindOf(meta) == "" || !orphaned && !expired(meta)
	})
}

func expiredRevisions(index []metav1.ObjectMeta, keep int, state State) expiry {
	var goodBefore int
	for _, meta := range index {
		if meta.Annotations[outcomeAnnotation] == string(record.Succeeded) && revisionOf(meta) < state.LastGood {
			goodBefore = max(goodBefore, revisionOf(meta))
		}
	}
	return func(meta metav1.ObjectMeta) bool {
		number := revisionOf(meta)
		isGood := number > 0 && (number == state.LastGood || number == goodBefore)
		return slices.Contains([]string{kindRecord, kindRevision, kindSecrets}, kindOf(meta)) &&
			number <= state.Revision-keep && !isGood
	}
}

func expiredRecords(index []metav1.ObjectMeta, keep int) expiry {
	heads := slices.DeleteFunc(slices.Clone(index), func(meta metav1.ObjectMeta) bool {
		return !isHead(meta) || kindOf(meta) != kindRecord
	})
	slices.SortFunc(heads, func(a, b metav1.ObjectMeta) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), startOf(b).Compare(startOf(a)))
	})
	old := map[string]bool{}
	for _, meta := range heads[min(keep, len(heads)):] {
		old[meta.Labels[idLabel]] = true
	}
	return func(meta metav1.ObjectMeta) bool { return kindOf(meta) == kindRecord && old[meta.Labels[idLabel]] }
}

func kindOf(meta metav1.ObjectMeta) string { return meta.Labels[manifest.StoreLabel] }

func startOf(meta metav1.ObjectMeta) time.Time {
	started, _ := time.Parse(time.RFC3339Nano, meta.Annotations[startedAnnotation]) // What has none counts as the oldest.
	return started
}
