package release

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/journal"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/plan"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/store"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Open finds a release and reads its state. The state lives in the namespace that most objects go to. It does not
// move when another one comes to have more: the list of what the release owns would be left behind.
func Open(ctx context.Context, cluster *kube.Cluster, name string, resolved *plan.Resolved, j *journal.Journal) (*Release, error) {
	namespaces := possibleHomes(cluster, resolved)
	j.Set(func(rec *record.Record) { rec.Release.Name, rec.Release.Namespace = name, namespaces[0] })
	candidates := make([]*Release, len(namespaces))
	failures := kube.EachError(namespaces, func(i int, namespace string) error {
		candidates[i] = In(cluster, namespace, name, j)
		return candidates[i].read(ctx)
	})
	if err := cmp.Or(failures...); err != nil {
		return nil, readFailure(cluster, err)
	}
	r, sameName := candidates[0], readSameName(ctx, cluster, name)
	if !r.Exists() {
		namespaced := rendered(resolved, func(ref manifest.Ref) bool { return ref.Namespace != "" })
		r = candidates[max(0, slices.IndexFunc(candidates, func(c *Release) bool { return ownsAny(c.state, namespaced) }))]
	}
	if r.sameName = sameName; !r.Exists() && !r.forbidden && len(resolved.Entries) > 0 {
		switch home, err := r.homeElsewhere(resolved); {
		case err != nil:
			return nil, readFailure(cluster, err)
		case home != "":
			return OpenIn(ctx, cluster, home, name, j)
		}
	}
	r.noteInJournal()
	return r, nil
}

// OpenToWrite is [Open] with [Release.CheckLock]. For a release in its likeliest home, the two share a round trip.
func OpenToWrite(ctx context.Context, cluster *kube.Cluster, name string, resolved *plan.Resolved, j *journal.Journal) (*Release, error) {
	var (
		likeliest = In(cluster, possibleHomes(cluster, resolved)[0], name, j)
		checking  sync.WaitGroup
		held      error
	)
	checking.Go(func() { held = likeliest.CheckLock(ctx) })
	r, err := Open(ctx, cluster, name, resolved, j)
	if checking.Wait(); err != nil {
		return nil, err
	}
	if r.Namespace != likeliest.Namespace {
		held = r.CheckLock(ctx)
	}
	return r, held
}

// possibleHomes returns where to look for an overlay's release, the likeliest namespace first.
func possibleHomes(cluster *kube.Cluster, resolved *plan.Resolved) []string {
	if namespaces := resolved.Namespaces(); len(namespaces) > 0 {
		return namespaces
	}
	return []string{cluster.Namespace}
}

// OpenIn reads the state of a release whose home is known.
func OpenIn(ctx context.Context, cluster *kube.Cluster, namespace, name string, j *journal.Journal) (*Release, error) {
	r := In(cluster, namespace, name, j)
	r.sameName = readSameName(ctx, cluster, name)
	if err := r.read(ctx); err != nil {
		return nil, readFailure(cluster, err)
	}
	r.noteInJournal()
	return r, nil
}

// read does not believe a state that is older than what is stored beside it.
func (r *Release) read(ctx context.Context) (err error) {
	var (
		listing  sync.WaitGroup
		indexErr error
	)
	listing.Go(func() { r.index, indexErr = r.store.Index(ctx) })
	r.state, err = r.store.State(ctx)
	listing.Wait()
	switch r.forbidden = apierrors.IsForbidden(err); {
	case r.forbidden:
		return nil
	case err == nil && !apierrors.IsForbidden(indexErr):
		err = indexErr
	}
	if err == nil && r.index.Newest > r.state.Revision {
		// Another run may have saved between the two reads.
		if r.state, err = r.store.State(ctx); err == nil && r.index.Newest > r.state.Revision {
			err = r.rebuildState(ctx)
		}
	}
	r.found = r.state
	return err
}

func (r *Release) noteInJournal() {
	r.journal.Set(func(rec *record.Record) {
		rec.Release.Name, rec.Release.Namespace, rec.Release.Revision = r.Name, r.Namespace, r.state.Revision
	})
	if r.rebuilt {
		r.journal.Warnf(record.StageDryRun, "the state of release %s was lost or out of date; kz rebuilt it from the stored revisions, up to revision %d",
			r.Name, r.state.Revision)
	}
	if r.mayLackObjects {
		r.journal.NotCheckedf(record.StageDryRun, "whether the release has more objects, from revisions that are no longer stored; --prune and delete would leave those")
	}
}

// homeElsewhere is for an overlay whose namespaces hold no state. The release may have left its home, or never had
// objects in it. One that shares no object may as well be a second copy, so kz only points to that.
func (r *Release) homeElsewhere(resolved *plan.Resolved) (namespace string, err error) {
	others, err := r.sameName()
	if err != nil {
		return "", err
	}
	// Copies of an overlay share what it has outside their own namespaces, so that proves nothing.
	main := append(resolved.Namespaces(), "")[0]
	own := rendered(resolved, func(ref manifest.Ref) bool { return ref.Namespace == main })
	var copies []string
	for _, key := range others.keys() {
		switch state := others[key]; {
		case ownsAny(state, own):
			return key.Namespace, nil
		case len(state.Owned) > 0:
			copies = append(copies, key.Namespace)
		}
	}
	if len(copies) > 0 && resolved.NamesNamespace {
		r.journal.Warnf(record.StageDryRun, "release %s is also in namespace %s, and stays there; if the overlay has moved, "+
			"run 'kubectl kz delete --name %[1]s --namespace %[3]s'", r.Name, manifest.Some(copies), copies[0])
	}
	return "", nil
}

func rendered(resolved *plan.Resolved, keep func(manifest.Ref) bool) map[manifest.Ref]bool {
	refs := make(map[manifest.Ref]bool, len(resolved.Entries))
	for _, entry := range resolved.Entries {
		refs[entry.Ref] = keep(entry.Ref)
	}
	return refs
}

func ownsAny(state store.State, refs map[manifest.Ref]bool) bool {
	return slices.ContainsFunc(state.Owned, func(owned manifest.Owned) bool { return refs[owned.Ref] })
}

// readFailure adds the next step to an error in reading what a release has stored.
func readFailure(cluster *kube.Cluster, err error) error {
	switch {
	case err == nil, isDamage(err):
		return err
	case apierrors.IsForbidden(err):
		return fmt.Errorf("%w; ask for the right to get and list ConfigMaps there, or pass the release's namespace with -n", err)
	case kube.IsRefusal(err):
		return err
	}
	return cluster.Unreachable(err)
}
