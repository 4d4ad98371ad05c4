package release

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/store"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// SaveRecord keeps the run's record in the cluster as it stands. A failure only warns.
func (r *Release) SaveRecord(ctx context.Context) {
	if r.forbidden || r.noQuotaForRecord {
		return
	}
	err := r.store.SaveRecord(ctx, r.journal.Record(), r.journal.Signer())
	switch r.recordStored = err == nil; {
	case err == nil || ctx.Err() != nil:
	case r.Name == "":
		r.journal.Warnf(record.StageCleanup, "the record could not be kept in the cluster, so --restore will need its file: %v", err)
	default:
		r.journal.Warnf(record.StageApply, "the record could not be kept in the cluster: %v", err)
	}
}

// SaveRecordAgain saves the record again after the run has closed, if the cluster has it.
func (r *Release) SaveRecordAgain(ctx context.Context) {
	if r.recordStored {
		ctx, cancel := Closing(ctx)
		defer cancel()
		r.SaveRecord(ctx)
	}
}

// SaveAndTrimGCRecords saves the last version of a record of gc, and deletes the oldest ones.
func (r *Release) SaveAndTrimGCRecords(ctx context.Context) {
	ctx, cancel := Closing(ctx)
	defer cancel()
	if r.SaveRecord(ctx); r.recordStored {
		if err := r.store.Trim(ctx, store.DefaultKeep, store.State{}); err != nil {
			r.journal.Warnf(record.StageCleanup, "%v", err)
		}
	}
}

// History returns the release's records, oldest first. It warns of each that cannot be read.
func (r *Release) History(ctx context.Context) ([]*record.Record, error) {
	stored, err := r.store.History(ctx)
	if errors.As(err, new(*store.UnreadableError)) {
		for line := range strings.Lines(err.Error()) {
			r.journal.Warnf(record.StageRender, "%s", strings.TrimSpace(line))
		}
	} else if err != nil {
		return nil, readFailure(r.cluster, err)
	}
	return recordsOf(stored), nil
}

func recordsOf(stored []*store.Stored) []*record.Record {
	records := make([]*record.Record, len(stored))
	for i := range stored {
		records[i] = stored[i].Record
	}
	return records
}

// EarlierPods returns the Pods of the newest stored record that lists any. Without them, the config check knows less.
func (r *Release) EarlierPods(ctx context.Context) []record.Pod {
	if r.found.RecordID == "" {
		return nil
	}
	if last, err := store.Find(ctx, r.cluster, r.Namespace, r.found.RecordID); err == nil && len(last.Record.Pods) > 0 {
		return last.Record.Pods
	}
	history, _ := r.store.History(ctx)
	for _, stored := range slices.Backward(history) {
		if len(stored.Record.Pods) > 0 {
			return stored.Record.Pods
		}
	}
	return nil
}

// FindRecord reads the record that a path or an ID names. It connects only for an ID that this machine lacks.
func FindRecord(ctx context.Context, idOrFile string, connect func() (*kube.Cluster, error)) (*store.Stored, error) {
	if _, err := os.Stat(idOrFile); err == nil || filepath.Base(idOrFile) != idOrFile || strings.HasSuffix(idOrFile, ".json") {
		return store.ReadFile(idOrFile)
	}
	stored, localErr := store.FindLocal(idOrFile)
	if localErr == nil {
		return stored, nil
	}
	stored, err := findInCluster(ctx, idOrFile, connect)
	if err != nil && !errors.Is(localErr, store.ErrNotFound) {
		return nil, localErr
	}
	return stored, err
}

func findInCluster(ctx context.Context, id string, connect func() (*kube.Cluster, error)) (*store.Stored, error) {
	cluster, err := connect()
	if err != nil {
		return nil, fmt.Errorf("no file or record on this machine is named %q, and %w", id, err)
	}
	stored, err := store.Find(ctx, cluster, cluster.Namespace, id)
	if !errors.Is(err, store.ErrNotFound) && !apierrors.IsForbidden(err) {
		return stored, readFailure(cluster, err)
	}
	// A release keeps its records where its objects go, which need not be the current namespace.
	stored, anywhereErr := store.Find(ctx, cluster, metav1.NamespaceAll, id)
	searched := fmt.Sprintf("in context %q; 'kubectl kz history' lists those that are kept", cluster.Context)
	switch {
	case apierrors.IsForbidden(anywhereErr) && apierrors.IsForbidden(err):
		return nil, readFailure(cluster, err)
	case apierrors.IsForbidden(anywhereErr):
		searched = fmt.Sprintf("in namespace %s; pass the release's namespace with -n", cluster.Namespace)
	case !errors.Is(anywhereErr, store.ErrNotFound):
		return stored, readFailure(cluster, anywhereErr)
	}
	return nil, fmt.Errorf("there is no record %q on this machine or %s", id, searched)
}
