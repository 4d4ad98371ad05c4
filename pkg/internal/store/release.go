package store

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// The values of [manifest.StoreLabel].
const (
	kindState    = "state"
	kindRecord   = "record"
	kindRevision = "revision"
	kindSecrets  = "secrets"
)

const (
	releaseLabel = "kubectl-kz/release"
	// homeLabel is the release's namespace. Its Secrets may lie elsewhere, beside those of a namesake.
	homeLabel     = "kubectl-kz/release-namespace"
	revisionLabel = "kubectl-kz/revision"
)

// Release is where one release keeps its state, manifests and records. The empty name holds the records of gc.
type Release struct {
	Cluster         *kube.Cluster
	Namespace, Name string
}

func (r Release) configMaps() shelf { return shelf{cluster: r.Cluster, namespace: r.Namespace} }

func (r Release) secretsIn(namespace string) shelf {
	return shelf{cluster: r.Cluster, namespace: namespace, secret: true}
}

// labels selects all that the release has stored.
func (r Release) labels() labels.Set {
	return labels.Set{releaseLabel: r.Name, homeLabel: r.Namespace}
}

// meta names a document kz.RELEASE.KIND[.KEY...]. The last dot keeps it from ending like a generated name.
func (r Release) meta(kind string, keys ...string) metav1.ObjectMeta {
	words := slices.DeleteFunc(slices.Concat([]string{"kz", r.Name, kind}, keys), func(word string) bool { return word == "" })
	meta := metav1.ObjectMeta{Name: strings.Join(words, "."), Labels: r.labels(), Annotations: map[string]string{}}
	meta.Labels[manifest.StoreLabel] = kind
	return meta
}

// Index says what a release has stored, without its content.
type Index struct {
	// Revisions are the numbers of the stored manifests, in order.
	Revisions []int
	// Newest is the highest number that a manifest or a record has.
	Newest int
}

// Index lists what the release has stored.
func (r Release) Index(ctx context.Context) (Index, error) {
	parts, err := r.configMaps().index(ctx, r.labels())
	if err != nil {
		return Index{}, fmt.Errorf("listing the revisions of release %s: %w", r.Name, err)
	}
	var index Index
	for _, meta := range parts {
		if !isHead(meta) {
			continue
		}
		if index.Newest = max(index.Newest, revisionOf(meta)); kindOf(meta) == kindRevision {
			index.Revisions = append(index.Revisions, revisionOf(meta))
		}
	}
	slices.Sort(index.Revisions)
	return index, nil
}

func revisionOf(meta metav1.ObjectMeta) int {
	number, _ := strconv.Atoi(meta.Labels[revisionLabel]) // What has none counts as the oldest.
	return number
}
