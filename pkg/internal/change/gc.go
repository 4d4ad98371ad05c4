package change

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/cleanup"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/lock"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/store"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// GCOptions are the choices of gc.
type GCOptions struct {
	// Cleanup needs neither namespaces nor releases: the run finds them.
	Cleanup cleanup.Options
	Record  RecordOptions
	DryRun  bool
	// Restore, if set, is the ID or file of a record whose deletions are to be undone.
	Restore string
}

// collection is a run of gc.
type collection struct {
	*run
	options GCOptions
	// begun is true once the run may have changed the cluster.
	begun bool
}

// GC deletes the generated objects that nothing needs, or restores some. The report is nil only if no run began.
func GC(ctx context.Context, env Env, options GCOptions) (*Report, error) {
	var (
		undone *record.Record
		err    error
	)
	if options.Restore != "" {
		if undone, err = findDeletions(ctx, env, options); err != nil {
			return nil, err
		}
	}
	r, err := env.begin("gc", options.DryRun, options.Record, record.StageCleanup)
	if err != nil {
		return nil, err
	}
	c := &collection{run: r, options: options}
	c.dial(ctx)
	if err = c.connect(); err == nil && undone != nil {
		err = c.restore(ctx, undone)
	} else if err == nil {
		err = c.collect(ctx)
	}
	err = c.conclude(ctx, err)
	c.close(ctx)
	return c.report(err)
}

func (c *collection) collect(ctx context.Context) error {
	var decisions *cleanup.Decisions
	err := c.stage(ctx, record.StageCleanup, func() (summary string, err error) {
		if decisions, err = c.decide(ctx); err != nil {
			return "", err
		}
		c.note(decisions.Notes...)
		if c.record.Cleanup = decisions.Entries(); len(c.record.Cleanup) == 0 {
			return "no generated objects", c.checkNamespace(ctx)
		}
		return cleanup.Tally(c.record.Cleanup), nil
	})
	if err != nil || c.options.DryRun || decisions.Doomed() == 0 {
		return err
	}
	return c.carryOut(ctx, decisions.Execute)
}

func (c *collection) decide(ctx context.Context) (decisions *cleanup.Decisions, err error) {
	options := c.options.Cleanup
	if !options.AllNamespaces {
		c.record.Release.Namespace, options.Namespaces = c.cluster.Namespace, []string{c.cluster.Namespace}
	}
	options.Reload = c.releases
	if options.Releases, options.Busy, err = c.releases(ctx); err != nil {
		return nil, err
	}
	return cleanup.Plan(ctx, c.cluster, c.catalog, options)
}

// releases returns what each release owns, and which of them another run is changing. Namesakes count as one.
func (c *collection) releases(ctx context.Context) (owned map[string][]manifest.Owned, busy []string, err error) {
	states, err := c.states(ctx)
	// Whoever may not list them may not list ConfigMaps at all, which clean-up puts better.
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, nil, err
	}
	owned = map[string][]manifest.Owned{}
	var homes []store.Release
	for namespace, byName := range states {
		for name, state := range byName {
			owned[name] = append(owned[name], state.Owned...)
			homes = append(homes, store.Release{Namespace: namespace, Name: name})
		}
	}
	locks := make([]error, len(homes))
	kube.Each(homes, func(i int, home store.Release) { locks[i] = lock.For(c.cluster, home.Namespace, home.Name).Check(ctx) })
	for i, home := range homes {
		// Where the lock cannot be read, the state still says whether the last run has ended.
		if errors.As(locks[i], new(*lock.HeldError)) || locks[i] != nil && states[home.Namespace][home.Name].Outcome == record.Running {
			busy = append(busy, home.Name)
		}
	}
	return owned, busy, nil
}

func (c *collection) states(ctx context.Context) (map[string]map[string]store.State, error) {
	if c.options.Cleanup.AllNamespaces {
		return store.AllStates(ctx, c.cluster)
	}
	states, err := store.States(ctx, c.cluster, c.cluster.Namespace)
	return map[string]map[string]store.State{c.cluster.Namespace: states}, err
}

// checkNamespace tells a misspelt namespace from a clean one, for those who may ask.
func (c *collection) checkNamespace(ctx context.Context) error {
	if c.options.Cleanup.AllNamespaces {
		return nil
	}
	if _, err := c.cluster.Typed.CoreV1().Namespaces().Get(ctx, c.cluster.Namespace, metav1.GetOptions{}); apierrors.IsNotFound(err) {
		return &usageError{fmt.Errorf("there is no namespace %s in context %q; check --namespace and --context", c.cluster.Namespace, c.cluster.Context)}
	}
	return nil
}

// carryOut asks, and writes only once the record of what is to happen is on disk and in the cluster.
func (c *collection) carryOut(ctx context.Context, write func(context.Context) ([]record.Cleanup, error)) error {
	if err := c.confirm(ctx); err != nil {
		return err
	}
	return c.stage(ctx, record.StageCleanup, func() (summary string, err error) {
		c.begun = true
		c.storeRecord(ctx)
		c.record.Cleanup, err = write(ctx)
		return cleanup.Tally(c.record.Cleanup), err
	})
}

// home is where gc keeps its records: in the namespace in force, with --all-namespaces too.
func (c *collection) home() store.Release {
	return store.Release{Cluster: c.cluster, Namespace: c.cluster.Namespace}
}

func (c *collection) storeRecord(ctx context.Context) {
	err := c.home().SaveRecord(ctx, c.redacted(), c.signer)
	if c.stored = err == nil; err != nil && ctx.Err() == nil {
		c.warnf(record.StageCleanup, "the record could not be kept in the cluster, so --restore will need its file: %v", err)
	}
}

func (c *collection) close(ctx context.Context) {
	if !c.begun {
		return
	}
	ctx, cancel := closing(ctx)
	defer cancel()
	if c.storeRecord(ctx); c.stored {
		if err := c.home().Trim(ctx, store.DefaultKeep, store.State{}); err != nil {
			c.warnf(record.StageCleanup, "%v", err)
		}
	}
}
