package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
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
		checkout = source.Describe(ctx, target.Dir, r.file.Paths()...)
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
	namespaced := changeset.Filter(resolved.Entries, func(entry *changeset.Entry) bool { return entry.Ref.Namespace != "" })
	chosen := 0
	if states[0].Version == "" {
		chosen = max(0, slices.IndexFunc(states, func(state store.State) bool { return ownsAny(state, namespaced) }))
	}
	r.home, r.state = store.Release{Cluster: r.cluster, Namespace: namespaces[chosen], Name: name}, states[chosen]
	if r.state.Version == "" && failures[chosen] == nil && len(resolved.Entries) > 0 {
		r.lookElsewhere(ctx, resolved)
	}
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

// lookElsewhere is for an overlay whose namespaces hold no state. The release may have left its home, or never had
// objects in it. One that shares no object may as well be a second copy, so kz only points to that.
func (r *release) lookElsewhere(ctx context.Context, resolved *plan.Resolved) {
	namesakes := r.namesakes(ctx)
	// Copies of an overlay share what it has outside their own namespaces, so that proves nothing.
	var main string
	if namespaces := resolved.Namespaces(); len(namespaces) > 0 {
		main = namespaces[0]
	}
	own := changeset.Filter(resolved.Entries, func(entry *changeset.Entry) bool { return entry.Ref.Namespace == main })
	var copies []string
	for _, namespace := range slices.Sorted(maps.Keys(namesakes)) {
		switch state := namesakes[namespace]; {
		case ownsAny(state, own):
			r.home.Namespace, r.state = namespace, state
			return
		case len(state.Owned) > 0:
			copies = append(copies, namespace)
		}
	}
	if len(copies) > 0 && resolved.NamesNamespace {
		r.warnf(record.StageDryRun, "release %s is also in namespace %s, and stays there; if the overlay has moved, "+
			"run 'kubectl kz delete --name %[1]s --namespace %[3]s'", r.home.Name, manifest.Some(copies), copies[0])
	}
}

// namesakes returns, by namespace, the states under the release's name, as far as the caller may read them.
func (r *release) namesakes(ctx context.Context) map[string]store.State {
	if r.knownNamesakes == nil {
		r.knownNamesakes, _ = store.Namesakes(ctx, r.cluster, r.home.Name)
	}
	return r.knownNamesakes
}

func ownsAny(state store.State, entries []*changeset.Entry) bool {
	rendered := make(map[manifest.Ref]bool, len(entries))
	for _, entry := range entries {
		rendered[entry.Ref] = true
	}
	return slices.ContainsFunc(state.Owned, func(owned manifest.Owned) bool { return rendered[owned.Ref] })
}
