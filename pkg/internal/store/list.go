package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Listed is a release, as a list finds it.
type Listed struct {
	Namespace, Name string
	State           State
	// Damage says why the state cannot be read, if it cannot.
	Damage error
}

// IsDeleted reports whether the newest revision is a delete that succeeded. Only a delete has no manifest.
func (s State) IsDeleted() bool { return s.Outcome == record.Succeeded && s.RenderDigest == "" }

// List returns the releases that are not deleted, by namespace and name. An empty namespace means all of them.
// One damaged release does not hide the others.
func List(ctx context.Context, cluster *kube.Cluster, namespace string) ([]Listed, error) {
	heads, err := shelf{cluster: cluster, namespace: namespace}.heads(ctx, labels.Set{manifest.StoreLabel: kindState})
	if err != nil {
		return nil, fmt.Errorf("listing the releases: %w", err)
	}
	var releases []Listed
	for _, head := range heads {
		state, err := openState(ctx, shelf{cluster: cluster, namespace: head.Namespace}, head)
		if err != nil && !errors.As(err, new(*UnreadableError)) {
			return nil, err
		}
		if !state.IsDeleted() {
			releases = append(releases, Listed{Namespace: head.Namespace, Name: head.Labels[releaseLabel], State: state, Damage: err})
		}
	}
	slices.SortFunc(releases, func(a, b Listed) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return releases, nil
}
