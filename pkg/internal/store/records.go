package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

const (
	idLabel = "kubectl-kz/id"
	// These let trimming choose from metadata alone.
	outcomeAnnotation = "kubectl-kz/outcome"
	startedAnnotation = "kubectl-kz/started"

	// endOfRecord parts a record from the envelope that follows it. Only its last brace starts a line.
	endOfRecord = "\n}\n"
)

// SaveRecord stores a record in the cluster, in place of an earlier one with its ID. The signer may be nil.
func (r Release) SaveRecord(ctx context.Context, rec *record.Record, signer *Signer) error {
	meta := r.meta(kindRecord, idKey(rec.ID))
	meta.Labels[idLabel] = idKey(rec.ID)
	meta.Labels[revisionLabel] = strconv.Itoa(rec.Release.Revision)
	meta.Annotations[outcomeAnnotation] = string(rec.Outcome)
	meta.Annotations[startedAnnotation] = rec.Started.UTC().Format(time.RFC3339Nano)

	document, envelope, err := encodeRecord(rec, signer)
	if err == nil {
		err = r.configMaps().write(ctx, meta, append(document, envelope...))
	}
	if err != nil {
		return fmt.Errorf("storing the record in namespace %s: %w", r.Namespace, err)
	}
	return nil
}

// idKey stands for an ID in names and labels, whatever characters it has.
func idKey(id string) string { return checksum([]byte(id))[:16] }

// History returns the release's records, or for the empty name all those in the namespace, oldest first.
// If some cannot be read it returns the others too, with their [UnreadableError]s joined.
func (r Release) History(ctx context.Context) ([]*Stored, error) {
	match := r.meta(kindRecord).Labels
	if r.Name == "" {
		delete(match, releaseLabel)
	}
	heads, err := r.configMaps().heads(ctx, match)
	if err != nil {
		return nil, fmt.Errorf("listing the records in namespace %s: %w", r.Namespace, err)
	}
	var history []*Stored
	var unreadable []error
	for _, head := range heads {
		switch stored, err := openRecord(ctx, r.Cluster, head); {
		case err == nil:
			history = append(history, stored)
		case errors.As(err, new(*UnreadableError)):
			unreadable = append(unreadable, err)
		default:
			return nil, err
		}
	}
	slices.SortFunc(history, func(a, b *Stored) int { return a.Record.Started.Compare(b.Record.Started) })
	if r.Name != "" {
		// The clocks of those who ship may differ.
		slices.SortStableFunc(history, func(a, b *Stored) int { return cmp.Compare(a.Record.Release.Revision, b.Record.Release.Revision) })
	}
	return history, errors.Join(unreadable...)
}

// Find reads a record from the cluster, or returns [ErrNotFound]. An empty namespace means all of them.
func Find(ctx context.Context, cluster *kube.Cluster, namespace, id string) (*Stored, error) {
	heads, err := documents{cluster: cluster, namespace: namespace}.
		heads(ctx, labels.Set{manifest.StoreLabel: kindRecord, idLabel: idKey(id)})
	if err != nil {
		return nil, fmt.Errorf("looking for the record %s: %w", id, err)
	}
	if len(heads) == 0 {
		return nil, ErrNotFound
	}
	return openRecord(ctx, cluster, heads[0])
}

func openRecord(ctx context.Context, cluster *kube.Cluster, head part) (*Stored, error) {
	from := documents{cluster: cluster, namespace: head.Namespace}
	content, err := from.open(ctx, head)
	if err != nil {
		return nil, err
	}
	return decodeRecord(from.place(head.Name), head.Labels[idLabel], content)
}

func decodeRecord(place, key string, content []byte) (*Stored, error) {
	_, envelope, _ := bytes.Cut(content, []byte(endOfRecord))
	stored, err := parseStored("the record in "+place, content[:len(content)-len(envelope)], envelope)
	if err == nil && idKey(stored.Record.ID) != key {
		return nil, &UnreadableError{Place: place, Err: errors.New("it was edited: it holds another run's record")}
	}
	return stored, err
}
