package store

import (
	"cmp"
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
	// homeLabel is the release's namespace. Its Secrets may lie elsewhere, beside those of a release with the same name.
	homeLabel     = "kubectl-kz/release-namespace"
	revisionLabel = "kubectl-kz/revision"
)

// Key identifies a release. As a filter, an empty field matches all.
type Key struct{ Namespace, Name string }

func keyOf(meta metav1.ObjectMeta) Key {
	return Key{Namespace: meta.Namespace, Name: meta.Labels[releaseLabel]}
}

func (k Key) labels() labels.Set {
	if k.Name == "" {
		return nil
	}
	return labels.Set{releaseLabel: k.Name}
}

// Release is where one release keeps its state, manifests and records. The empty name holds the records of gc.
type Release struct {
	Cluster         *kube.Cluster
	Namespace, Name string
}

func (r Release) configMaps() documents { return documents{cluster: r.Cluster, namespace: r.Namespace} }

func (r Release) secretsIn(namespace string) documents {
	return documents{cluster: r.Cluster, namespace: namespace, secret: true}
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
	parts, err := r.configMaps().index(ctx, r.labels().String())
	if err != nil {
		return Index{}, fmt.Errorf("listing the revisions of release %s: %w", r.Name, err)
	}
	return indexOf(parts), nil
}

// Indexes lists what each release has stored that matches a key.
func Indexes(ctx context.Context, cluster *kube.Cluster, match Key) (map[Key]Index, error) {
	selector := cmp.Or(match.labels().String(), releaseLabel)
	parts, err := documents{cluster: cluster, namespace: match.Namespace}.index(ctx, selector)
	if err != nil {
		return nil, fmt.Errorf("listing the releases: %w", err)
	}
	byRelease := map[Key][]metav1.ObjectMeta{}
	for _, meta := range parts {
		if key := keyOf(meta); key.Name != "" && meta.Labels[homeLabel] == key.Namespace {
			byRelease[key] = append(byRelease[key], meta)
		}
	}
	indexes := make(map[Key]Index, len(byRelease))
	for key, own := range byRelease {
		indexes[key] = indexOf(own)
	}
	return indexes, nil
}

func indexOf(parts []metav1.ObjectMeta) (index Index) {
	for _, meta := range parts {
		if !isHead(meta) {
			continue
		}
		if index.Newest = max(index.Newest, revisionOf(meta)); kindOf(meta) == kindRevision {
			index.Revisions = append(index.Revisions, revisionOf(meta))
		}
	}
	slices.Sort(index.Revisions)
	return index
}

func revisionOf(meta metav1.ObjectMeta) int {
	number, _ := strconv.Atoi(meta.Labels[revisionLabel]) // What has none counts as the oldest.
	return number
}
