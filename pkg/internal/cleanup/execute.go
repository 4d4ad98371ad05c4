package cleanup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

const (
	batchSize = 8 * kube.Concurrency
	// A long clean-up checks references again this often, but spends at most a fifth of its time on that.
	recheckEvery = 5 * time.Second
	recheckShare = 5
)

// Execute checks the references again and deletes what is still unreferenced, provided that it has not changed.
// It returns the entries as they stand afterwards, also with an error.
func (d *Decisions) Execute(ctx context.Context) ([]record.Cleanup, error) {
	var trustedUntil time.Time
	for batch := range slices.Chunk(d.toDelete(), batchSize) {
		if start := time.Now(); start.After(trustedUntil) {
			if err := d.recheck(ctx); err != nil {
				return d.Entries(), err
			}
			trustedUntil = time.Now().Add(max(recheckEvery, (recheckShare-1)*time.Since(start)))
		}
		errs := kube.EachError(batch, func(_ int, c *candidate) error {
			if c.action != record.ToDelete {
				return nil
			}
			return d.delete(ctx, c)
		})
		if err := cmp.Or(errs...); err != nil {
			return d.Entries(), err
		}
	}
	return d.Entries(), nil
}

// recheck can only keep more: what the plan kept was neither shown nor recorded as going.
func (d *Decisions) recheck(ctx context.Context) error {
	found := d.newScan()
	var group errgroup.Group
	group.Go(func() error { return found.readOthers(ctx) })
	group.Go(func() error { return found.readConfig(ctx) })
	if err := group.Wait(); err != nil {
		return err
	}
	// Workloads and releases change most often, so they are read last.
	group.Go(func() error { return found.readWorkloads(ctx) })
	var reloadErr error
	if reload := d.options.Reload; reload != nil {
		d.options.Releases, reloadErr = reload(ctx)
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return err
	}
	if reloadErr != nil {
		if d.options.Release == "" {
			return reloadErr
		}
		// Another release's damaged state must not fail this ship. The next one cleans up.
		for _, c := range d.toDelete() {
			c.action, c.reason = record.Kept, fmt.Sprintf("cannot tell whether another release renders it: %v", reloadErr)
		}
	}
	known := d.facts(found)
	for _, c := range d.toDelete() {
		c.action, c.reason = known.decide(c)
	}
	return nil
}

func (d *Decisions) delete(ctx context.Context, c *candidate) error {
	err := d.cluster.Delete(ctx, d.catalog.Versions(c.GroupKind())[0], &metav1.ObjectMeta{Namespace: c.Namespace, Name: c.Name},
		metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &c.uid, ResourceVersion: &c.resourceVersion}})
	switch {
	case err == nil:
		c.action = record.Deleted
		return nil
	case apierrors.IsConflict(err):
		c.action, c.reason = record.Kept, "it changed while kz was deciding"
		return nil
	case kube.IsRefusal(err):
		c.action, c.reason = record.Kept, "the server refused to delete it"
		return fmt.Errorf("cannot delete %s in namespace %s: %w; ask for that right, or annotate it %s",
			c.Ref, c.Namespace, err, manifest.KeepAnnotation)
	}
	return fmt.Errorf("cannot tell whether %s in namespace %s was deleted: %w; run 'kubectl kz gc' again", c.Ref, c.Namespace, err)
}
