package change

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/store"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// History returns the records that the cluster has of a release, oldest first. Without a target it returns all those
// in the namespace.
func History(ctx context.Context, env Env, target Target) ([]*record.Record, error) {
	run, err := env.begin("history", true, RecordOptions{})
	if err != nil {
		return nil, err
	}
	run.dial(ctx)
	r := &release{run: run}
	if target.Dir != "" || target.Name != "" {
		_, err = r.locate(ctx, target)
	} else if err = r.connect(); err == nil {
		r.home = store.Release{Cluster: r.cluster, Namespace: r.cluster.Namespace}
	}
	if err != nil {
		return nil, err
	}
	records, err := r.history(ctx)
	if err == nil && len(records) == 0 {
		missing := "records"
		if r.home.Name != "" {
			missing += " of release " + r.home.Name
		}
		r.warnf("", "namespace %s has no %s; check --name, --namespace and --context", r.home.Namespace, missing)
	}
	return records, err
}

// history warns of each record that cannot be read, and returns the others.
func (r *release) history(ctx context.Context) ([]*record.Record, error) {
	stored, err := r.home.History(ctx)
	if errors.As(err, new(*store.UnreadableError)) {
		for line := range strings.Lines(err.Error()) {
			r.warnf(record.StageRender, "%s", strings.TrimSpace(line))
		}
	} else if err != nil {
		return nil, readFailure(r.cluster, err)
	}
	records := make([]*record.Record, len(stored))
	for i := range stored {
		records[i] = stored[i].Record
	}
	return records, nil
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
	// A release keeps its records where its objects go, which need not be the namespace in force.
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

// readFailure adds the next step to an error in reading what a release has stored.
func readFailure(cluster *kube.Cluster, err error) error {
	switch {
	case err == nil, errors.As(err, new(*store.UnreadableError)):
		return err
	case apierrors.IsForbidden(err):
		return fmt.Errorf("%w; ask for the right to get and list ConfigMaps there, or pass the release's namespace with -n", err)
	case kube.IsRefusal(err):
		return err
	}
	return cluster.Unreachable(err)
}
