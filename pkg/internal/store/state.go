package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// ErrStateChanged reports that someone else saved a release's state after it was read.
var ErrStateChanged = errors.New("another run changed the release meanwhile; run the command again")

// State is what the next run needs to know of a release.
type State struct {
	// Revision is the newest one. RecordID, Outcome and RenderDigest are its own.
	Revision     int            `json:"revision"`
	RecordID     string         `json:"recordID"`
	Outcome      record.Outcome `json:"outcome"`
	RenderDigest string         `json:"renderDigest"`
	// Images are those that the newest revision set on top of its overlay.
	Images []record.Image `json:"images,omitempty"`
	// LastGood is the newest revision that succeeded, or 0.
	LastGood int              `json:"lastGood"`
	Owned    []manifest.Owned `json:"owned"`
	// CustomKinds are those that the release has ever shipped, as in "Certificate.cert-manager.io".
	CustomKinds []string `json:"customKinds,omitempty"`
	// RollbackFrom is the revision that the newest one set out to leave, if that is a rollback that has not succeeded.
	RollbackFrom int `json:"rollbackFrom,omitempty"`
	// Repositories are those that the release is shipped from, and Commit is the last shipped one.
	Repositories []string `json:"repositories,omitempty"`
	Commit       string   `json:"commit,omitempty"`
	// Version changes at each save. It is empty if the release has no state yet.
	Version string `json:"-"`
}

// IsDeleted reports whether the newest revision is a delete that succeeded. Only a delete has no manifest.
func (s State) IsDeleted() bool { return s.Outcome == record.Succeeded && s.RenderDigest == "" }

// State returns the release's state, which is zero if it was never shipped.
func (r Release) State(ctx context.Context) (State, error) {
	head, err := r.configMaps().get(ctx, r.meta(kindState).Name)
	if apierrors.IsNotFound(err) {
		return State{}, nil
	}
	if err != nil {
		return State{}, fmt.Errorf("reading the state of release %s: %w", r.Name, err)
	}
	return openState(ctx, r.configMaps(), head)
}

func openState(ctx context.Context, from documents, head part) (State, error) {
	document, err := from.open(ctx, head)
	if errors.As(err, new(*UnreadableError)) && !errors.Is(err, record.ErrNewerVersion) {
		return State{}, fmt.Errorf("%w; restore that ConfigMap, or delete it and kz rebuilds it from the stored revisions", err)
	}
	if err != nil {
		return State{}, err
	}
	state := State{Version: head.ResourceVersion}
	if err := json.Unmarshal(document, &state); err != nil {
		return State{}, &UnreadableError{Place: from.place(head.Name), Err: err}
	}
	return state, nil
}

// SaveState replaces the state that has state.Version, or returns [ErrStateChanged]. It returns the new version.
func (r Release) SaveState(ctx context.Context, state State) (State, error) {
	version, err := r.replaceState(ctx, state)
	if err != nil {
		return state, fmt.Errorf("saving the state of release %s: %w", r.Name, err)
	}
	state.Version = version
	return state, nil
}

func (r Release) replaceState(ctx context.Context, state State) (version string, err error) {
	document, err := marshal(state)
	if err != nil {
		return "", err
	}
	head, err := r.configMaps().writeAllButHead(ctx, r.meta(kindState), document)
	if err != nil {
		return "", err
	}
	head.ResourceVersion = state.Version
	client := r.Cluster.Typed.CoreV1().ConfigMaps(r.Namespace)
	configMap := &corev1.ConfigMap{ObjectMeta: head.ObjectMeta, BinaryData: map[string][]byte{dataKey: head.data}}
	if state.Version == "" {
		configMap, err = client.Create(ctx, configMap, metav1.CreateOptions{FieldManager: fieldManager})
	} else {
		configMap, err = client.Update(ctx, configMap, metav1.UpdateOptions{FieldManager: fieldManager})
	}
	if err == nil {
		return configMap.ResourceVersion, nil
	}

	// The reply to an earlier try may have been lost.
	live, getErr := r.configMaps().get(ctx, head.Name)
	switch {
	case getErr == nil && live.Annotations[checksumAnnotation] == head.Annotations[checksumAnnotation]:
		return live.ResourceVersion, nil
	case apierrors.IsAlreadyExists(err), apierrors.IsConflict(err), apierrors.IsNotFound(err) && state.Version != "":
		return "", ErrStateChanged
	}
	return "", err
}

// States returns the states of the releases that match a key. One that is damaged does not hide the others:
// it is zero, and damage has the cause.
func States(ctx context.Context, cluster *kube.Cluster, match Key) (states map[Key]State, damage map[Key]error, err error) {
	from := documents{cluster: cluster, namespace: match.Namespace}
	heads, err := from.heads(ctx, labels.Merge(match.labels(), labels.Set{manifest.StoreLabel: kindState}))
	if err != nil {
		return nil, nil, fmt.Errorf("listing the releases: %w", err)
	}
	states, damage = map[Key]State{}, map[Key]error{}
	for _, head := range heads {
		key := keyOf(head.ObjectMeta)
		if states[key], err = openState(ctx, from, head); errors.As(err, new(*UnreadableError)) {
			damage[key] = err
		} else if err != nil {
			return nil, nil, err
		}
	}
	return states, damage, nil
}
