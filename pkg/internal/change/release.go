package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/lock"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/plan"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/settings"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/source"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/store"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Target names a release: by its overlay, by its name, or both.
type Target struct {
	OverlayOptions
	Name string
}

// release is a run that is about one release.
type release struct {
	*run
	home store.Release
	// state is what the cluster last held of the release.
	state store.State
	// lastRecord is the ID of the newest record from before this run.
	lastRecord string
	// stateless is true where the caller may not keep anything in the cluster.
	stateless bool
	// cramped is true where a quota has no room for the record.
	cramped bool

	hold *lock.Hold
	// abort stops the run's writes, and is how a lost lock does so.
	abort context.CancelCauseFunc
}

func (t Target) name(overlay *Overlay, checkout source.Checkout) (string, error) {
	name := cmp.Or(t.Name, overlay.Settings.Name, checkout.Release)
	return name, source.CheckName(name)
}

// locate finds the release that a target names, for a command that does not ship the overlay. It returns the
// objects that the overlay has now, if it renders.
func (r *release) locate(ctx context.Context, target Target) ([]*changeset.Entry, error) {
	overlay, checkout := &Overlay{}, source.Checkout{}
	var renderErr error
	if target.Dir != "" {
		checkout = source.Describe(ctx, target.Dir)
		r.record.Source = checkout.Source
		if overlay, renderErr = Render(target.OverlayOptions, r.Secrets); renderErr != nil && target.Name == "" {
			// A broken overlay is a good reason to look at a release's history, or to roll it back.
			var err error
			if overlay.Settings, err = settings.Load(target.Dir); err != nil {
				return nil, renderErr
			}
		}
	}
	name, err := target.name(overlay, checkout)
	if err != nil {
		return nil, cmp.Or(renderErr, err)
	}
	if err := r.connect(); err != nil {
		return nil, err
	}
	resolved := plan.Resolve(overlay.Objects, r.catalog, r.cluster.Namespace)
	if err := r.checkPinnedNamespace(resolved); err != nil {
		return nil, err
	}
	if err := r.open(ctx, name, resolved); err != nil {
		return nil, err
	}
	if renderErr != nil && r.state.Version == "" {
		return nil, renderErr
	}
	return resolved.Entries, nil
}

func (r *release) checkPinnedNamespace(resolved *plan.Resolved) error {
	namespaces := resolved.Namespaces()
	if r.PinnedNamespace == "" || len(namespaces) == 0 || slices.Contains(namespaces, r.PinnedNamespace) {
		return nil
	}
	return fmt.Errorf("--namespace is %s, but the overlay puts its objects in %s; drop the flag, or change the overlay",
		r.PinnedNamespace, manifest.Some(namespaces))
}

// open reads the release's state. It lives in the namespace that most objects go to, but does not move when
// another one comes to have more: the list of what the release owns would be left behind.
func (r *release) open(ctx context.Context, name string, resolved *plan.Resolved) error {
	namespaces := resolved.Namespaces()
	if len(namespaces) == 0 {
		namespaces = []string{r.cluster.Namespace}
	}
	states, failures := make([]store.State, len(namespaces)), make([]error, len(namespaces))
	kube.Each(namespaces, func(i int, namespace string) {
		states[i], failures[i] = store.Release{Cluster: r.cluster, Namespace: namespace, Name: name}.State(ctx)
	})
	chosen := 0
	if states[0].Version == "" {
		chosen = max(0, slices.IndexFunc(states, func(state store.State) bool { return ownsAny(state, resolved.Entries) }))
	}
	r.home, r.state = store.Release{Cluster: r.cluster, Namespace: namespaces[chosen], Name: name}, states[chosen]
	r.lastRecord = r.state.RecordID
	r.record.Release.Name, r.record.Release.Namespace, r.record.Release.Revision = name, r.home.Namespace, r.state.Revision

	for i, err := range failures {
		switch {
		case err == nil:
		case apierrors.IsForbidden(err):
			r.stateless = r.stateless || i == chosen
		case errors.As(err, new(*store.UnreadableError)):
			return err
		default:
			return r.cluster.Unreachable(err)
		}
	}
	return nil
}

func ownsAny(state store.State, entries []*changeset.Entry) bool {
	return slices.ContainsFunc(state.Owned, func(owned manifest.Owned) bool {
		return owned.Namespace != "" && slices.ContainsFunc(entries, func(entry *changeset.Entry) bool { return entry.Ref == owned.Ref })
	})
}

func (r *release) newPlanner(ctx context.Context, options plan.Options) *plan.Planner {
	return &plan.Planner{
		Cluster: r.cluster, Catalog: r.catalog, Release: r.record.Release.Name, Options: options, Secrets: r.Secrets,
		Claimant: func(ref manifest.Ref) string { return r.claimantOf(ctx, ref) },
	}
}

// claimantOf looks through other releases' inventories, in all namespaces if the caller may.
func (r *release) claimantOf(ctx context.Context, ref manifest.Ref) string {
	states, err := store.AllStates(ctx, r.cluster)
	if apierrors.IsForbidden(err) {
		namespace := cmp.Or(ref.Namespace, r.home.Namespace)
		if ref.GroupKind() == manifest.Namespace {
			namespace = ref.Name
		}
		states = map[string]map[string]store.State{}
		states[namespace], err = store.States(ctx, r.cluster, namespace)
	}
	if err != nil {
		return fmt.Sprintf("kz cannot tell whether another release needs it: %v", err)
	}
	for _, namespace := range slices.Sorted(maps.Keys(states)) {
		for _, name := range slices.Sorted(maps.Keys(states[namespace])) {
			owned := states[namespace][name].Owned
			switch {
			case name == r.home.Name && namespace == r.home.Namespace:
			case slices.ContainsFunc(owned, func(object manifest.Owned) bool { return object.Ref == ref }):
				return fmt.Sprintf("release %q declares it", name)
			case ref.GroupKind() == manifest.Namespace && slices.ContainsFunc(owned, func(object manifest.Owned) bool { return object.Namespace == ref.Name }):
				return fmt.Sprintf("release %q has objects in it", name)
			}
		}
	}
	return ""
}

// checkLock fails early, and without a write, if another run holds the lock. Any other trouble is for takeLock.
func (r *release) checkLock(ctx context.Context) error {
	err := lock.For(r.cluster, r.home.Namespace, r.home.Name).Check(ctx)
	if errors.As(err, new(*lock.HeldError)) {
		return err
	}
	return nil
}

func (r *release) takeLock(ctx context.Context) error {
	host, _ := os.Hostname()
	holder := fmt.Sprintf("%s on %s (%s %s)", cmp.Or(r.user, "an unknown user"), host, r.record.Command, r.record.ID)
	var err error
	r.hold, err = lock.For(r.cluster, r.home.Namespace, r.home.Name).Acquire(ctx, holder, func() { r.abort(lock.ErrLost) })
	switch {
	case err == nil || errors.As(err, new(*lock.HeldError)):
		return err
	case apierrors.IsForbidden(err), apierrors.IsNotFound(err):
		r.warnf(record.StageApply, "going on without the release's lock, so make sure that no other run is under way: %v", err)
		return nil
	}
	return r.cluster.Unreachable(fmt.Errorf("taking the release's lock: %w", err))
}

// checkState makes sure that no other run came and went between the reading of the state and the taking of the lock.
func (r *release) checkState(ctx context.Context) error {
	if r.stateless {
		return nil
	}
	state, err := r.home.State(ctx)
	if err != nil {
		return r.cluster.Unreachable(err)
	}
	if state.Version != r.state.Version {
		return store.ErrStateChanged
	}
	return nil
}

// saveState replaces the release's state. Where that is forbidden, it warns and goes on without.
func (r *release) saveState(ctx context.Context, state store.State) error {
	var err error
	if !r.stateless {
		state.Version = r.state.Version
		var saved store.State
		if saved, err = r.home.SaveState(ctx, state); err == nil {
			r.state = saved
			return nil
		}
		if !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
			return &usageError{fmt.Errorf("cannot save the list of what the release owns: %w", err)}
		}
	}
	r.state, r.stateless = state, true
	r.warnf(record.StageApply, "kz may not keep ConfigMaps in namespace %s, so this run will not be in history, "+
		"cannot be rolled back to, and what it creates cannot be pruned", r.home.Namespace)
	return nil
}

// storeRecord keeps the record in the cluster as it stands. A failure only warns.
func (r *release) storeRecord(ctx context.Context) {
	if r.stateless || r.cramped {
		return
	}
	err := r.home.SaveRecord(ctx, r.redacted(), r.signer)
	if r.stored = err == nil; err != nil && ctx.Err() == nil {
		r.warnf(record.StageApply, "the record could not be kept in the cluster: %v", err)
	}
}

func (r *release) unlock(ctx context.Context) {
	if r.hold != nil {
		r.hold.Release(ctx)
	}
}
