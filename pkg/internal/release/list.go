package release

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/journal"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/store"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// List returns the head of the newest record of each release that is not deleted. An empty namespace means all of them.
// A release whose state is damaged has no outcome, and one whose record is gone has no time.
func List(ctx context.Context, cluster *kube.Cluster, namespace string, j *journal.Journal) ([]*record.Record, error) {
	releases, err := store.List(ctx, cluster, namespace)
	if apierrors.IsForbidden(err) && namespace == "" {
		return nil, fmt.Errorf("%w; list one namespace with -n, or ask for the right to list ConfigMaps in all", err)
	} else if err != nil {
		return nil, readFailure(cluster, err)
	}
	heads, failures := make([]*record.Record, len(releases)), make([]error, len(releases))
	kube.Each(releases, func(i int, listed store.Listed) { heads[i], failures[i] = newestHead(ctx, cluster, listed) })
	for i, err := range failures {
		if err != nil && !isDamage(err) {
			return nil, readFailure(cluster, err)
		} else if err != nil {
			j.Warnf("", "release %s: %v", releases[i].Name, err)
		}
	}
	return heads, nil
}

// newestHead goes by the state, which is saved even where the record finds no room. The head is never nil.
func newestHead(ctx context.Context, cluster *kube.Cluster, listed store.Listed) (*record.Record, error) {
	state := listed.State
	head := &record.Record{
		ID: state.RecordID, Outcome: state.Outcome, Source: record.Source{Commit: state.Commit},
		Release: record.Release{Name: listed.Name, Namespace: listed.Namespace, Revision: state.Revision},
	}
	if state.RecordID == "" {
		return head, listed.Damage
	}
	stored, err := store.Find(ctx, cluster, listed.Namespace, state.RecordID)
	if errors.Is(err, store.ErrNotFound) {
		return head, nil
	} else if err != nil {
		return head, err
	}
	rec := stored.Record
	head.Command, head.FailedStage, head.Started, head.Source = rec.Command, rec.FailedStage, rec.Started, rec.Source
	return head, nil
}
