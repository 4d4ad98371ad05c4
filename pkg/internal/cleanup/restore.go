package cleanup

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// A release takes fields over from this manager unasked, so a restored ConfigMap never stands in the way of a ship.
const restoreManager = "kubectl-client-side-apply"

var (
	errOtherContent = errors.New("it exists with other content; delete that one first if the old one is wanted")
	errOnlySecrets  = errors.New("that run deleted only Secrets, whose values no record holds; ship or roll back the overlay that generated them")
)

// Restorable returns the entries of a record whose objects may be gone. That includes the unconfirmed
// deletions, since a killed run may have made them.
func Restorable(entries []record.Cleanup) []record.Cleanup {
	var gone []record.Cleanup
	for _, entry := range entries {
		if entry.Action == record.Deleted || entry.Action == record.ToDelete {
			gone = append(gone, entry)
		}
	}
	return gone
}

// Restore creates deleted ConfigMaps again, and never overwrites one. It returns an entry for each, also with an error.
func Restore(ctx context.Context, cluster *kube.Cluster, gone []record.Cleanup, dryRun bool) ([]record.Cleanup, error) {
	results, errs := make([]record.Cleanup, len(gone)), make([]error, len(gone))
	kube.Each(gone, func(i int, entry record.Cleanup) {
		results[i] = record.Cleanup{Kind: entry.Kind, Namespace: entry.Namespace, Name: entry.Name}
		results[i].Action, results[i].Reason, errs[i] = restore(ctx, cluster, entry, dryRun)
		if errs[i] != nil {
			errs[i] = fmt.Errorf("cannot restore %s/%s in namespace %s: %w", entry.Kind, entry.Name, entry.Namespace, errs[i])
		}
	})
	if !slices.ContainsFunc(gone, func(entry record.Cleanup) bool { return entry.Content != nil }) {
		return results, errOnlySecrets
	}
	return results, cmp.Or(errs...)
}

func restore(ctx context.Context, cluster *kube.Cluster, entry record.Cleanup, dryRun bool) (record.CleanupAction, string, error) {
	content := entry.Content
	if content == nil {
		return record.NotRestored, "no record holds a Secret's values; ship or roll back the overlay that generated it", nil
	}
	configMap := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: entry.Name, Labels: content.Labels, Annotations: content.Annotations},
		Data:       content.Data,
		BinaryData: content.BinaryData,
	}
	if content.Immutable {
		configMap.Immutable = new(true)
	}
	options, action := metav1.CreateOptions{FieldManager: restoreManager}, record.Restored
	if dryRun {
		options.DryRun, action = []string{metav1.DryRunAll}, record.ToRestore
	}
	client := cluster.Typed.CoreV1().ConfigMaps(entry.Namespace)
	_, err := client.Create(ctx, configMap, options)
	if err == nil {
		return action, "clean-up deletes it again unless it is used, or annotated " + manifest.KeepAnnotation, nil
	}
	if !apierrors.IsAlreadyExists(err) {
		return record.NotRestored, "the server did not create it", fmt.Errorf("%w; fix that, and restore again", err)
	}
	live, err := client.Get(ctx, entry.Name, metav1.GetOptions{})
	if err != nil {
		return record.NotRestored, "it exists, and cannot be read", fmt.Errorf("%w; fix that, and restore again", err)
	}
	if !maps.Equal(live.Data, content.Data) || !maps.EqualFunc(live.BinaryData, content.BinaryData, bytes.Equal) {
		return record.NotRestored, "it exists with other content", errOtherContent
	}
	return record.Kept, "it exists with the same content", nil
}
