package change

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/cleanup"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/journal"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/release"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// GCOptions are the choices of gc.
type GCOptions struct {
	// Cleanup needs neither namespaces nor releases: the run finds them.
	Cleanup cleanup.Options
	Record  journal.Options
	DryRun  bool
	// Restore, if set, is the ID or file of a record whose deletions are to be undone.
	Restore string
	// Ask puts clean-up's question to the user. It is called only where the run would ask for confirmation.
	Ask func(context.Context, cleanup.Question) (bool, error)
}

// cleanupWrite makes the writes that a clean-up or a restore has planned, and says what became of each object.
type cleanupWrite func(context.Context) ([]record.Cleanup, error)

// GC deletes the generated objects that nothing needs, or restores some. The report is nil only if no run began.
func GC(ctx context.Context, env Env, options GCOptions) (*Report, error) {
	undone, err := findDeletions(ctx, env, options)
	if err != nil {
		return nil, err
	}
	r, err := start(env, "gc", options.DryRun, options.Record, record.StageCleanup)
	if err != nil {
		return nil, err
	}
	r.dial(ctx)
	if err := r.connect(); err != nil {
		return r.finish(ctx, err)
	}
	var write cleanupWrite
	if undone != nil {
		write, err = planRestore(ctx, r, undone, options.DryRun)
	} else {
		write, err = planAndAsk(ctx, r, options)
	}
	if err != nil || write == nil || options.DryRun {
		return r.finish(ctx, err)
	}
	if err := r.confirm(ctx); err != nil {
		return r.finish(ctx, err)
	}
	// The records of gc are in the current namespace, with --all-namespaces too.
	records := release.In(r.cluster, r.cluster.Namespace, "", r.journal)
	_, err = r.conclude(ctx, r.journal.Stage(ctx, record.StageCleanup, func() (string, error) {
		records.SaveRecord(ctx) // What is about to go is on disk and in the cluster first.
		entries, err := write(ctx)
		recordCleanup(r.journal, entries)
		return cleanup.Tally(entries), err
	}))
	records.SaveAndTrimGCRecords(ctx)
	return r.report(err)
}

// planAndAsk plans the clean-up, and plans it again if the user accepts the risk of kinds that cannot be listed.
// It returns no write if there is nothing to delete.
func planAndAsk(ctx context.Context, r *run, options GCOptions) (cleanupWrite, error) {
	decisions, err := planCleanup(ctx, r, options.Cleanup)
	if err == nil && decisions.Question != nil && !options.DryRun && r.env.willAsk() {
		var yes bool
		if yes, err = options.Ask(ctx, *decisions.Question); yes {
			options.Cleanup.Confirmed = decisions.Question.ConfigMaps
			decisions, err = planCleanup(ctx, r, options.Cleanup)
			r.env.Confirmed = err == nil && decisions.DeletesOnly(options.Cleanup.Confirmed)
		}
	}
	if err != nil || decisions.Deletions() == 0 {
		return nil, err
	}
	return decisions.Execute, nil
}

func planCleanup(ctx context.Context, r *run, options cleanup.Options) (decisions *cleanup.Decisions, err error) {
	namespace := metav1.NamespaceAll
	if !options.AllNamespaces {
		namespace, options.Namespaces = r.cluster.Namespace, []string{r.cluster.Namespace}
	}
	r.journal.Set(func(rec *record.Record) { rec.Release.Namespace = namespace })
	options.Reload = func(ctx context.Context) (map[string]cleanup.Release, error) {
		return release.Inventories(ctx, r.cluster, namespace)
	}
	err = r.journal.Stage(ctx, record.StageCleanup, func() (summary string, err error) {
		if options.Releases, err = options.Reload(ctx); err != nil {
			return "", err
		}
		if decisions, err = cleanup.Plan(ctx, r.cluster, r.catalog, options); err != nil {
			return "", err
		}
		r.journal.Note(decisions.Notes...)
		entries := decisions.Entries()
		if recordCleanup(r.journal, entries); len(entries) == 0 {
			return "no generated objects", checkNamespace(ctx, r, namespace)
		}
		return cleanup.Tally(entries), nil
	})
	return decisions, err
}

// checkNamespace tells a misspelt namespace from a clean one, for those who may ask.
func checkNamespace(ctx context.Context, r *run, namespace string) error {
	if namespace == metav1.NamespaceAll {
		return nil
	}
	if _, err := r.cluster.Typed.CoreV1().Namespaces().Get(ctx, namespace, metav1.GetOptions{}); apierrors.IsNotFound(err) {
		return &journal.UsageError{Err: fmt.Errorf("there is no namespace %s in context %q; check --namespace and --context", namespace, r.cluster.Context)}
	}
	return nil
}
