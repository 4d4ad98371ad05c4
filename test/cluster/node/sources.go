package node

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// source is a ConfigMap or a Secret that a Pod refers to.
type source struct {
	kind, name string
	optional   *bool
}

const (
	configMapKind = "ConfigMap"
	secretKind    = "Secret"
)

// read returns the source's keys, none if it is optional and absent. Only volumes see a ConfigMap's binaryData.
func (p *pod) read(ctx context.Context, from source, withBinary bool) (map[string]string, error) {
	key := sourceKey{from.kind, p.object.Namespace, from.name}
	content := p.node.sources.use(p, key)
	if content == nil {
		var err error
		switch content, err = p.node.fetch(ctx, key); {
		case apierrors.IsNotFound(err) && isTrue(from.optional):
			return map[string]string{}, nil
		case apierrors.IsNotFound(err):
			return nil, fmt.Errorf("%s %q not found", strings.ToLower(from.kind), from.name)
		case err != nil:
			return nil, err
		case isTrue(content.Immutable):
			p.node.sources.freeze(key, content)
		}
	}
	data := map[string]string{}
	maps.Copy(data, content.Data)
	if withBinary || from.kind == secretKind {
		for name, value := range content.BinaryData {
			data[name] = string(value)
		}
	}
	return data, nil
}

// fetch returns a Secret as a ConfigMap that has only binaryData.
func (n *node) fetch(ctx context.Context, key sourceKey) (*corev1.ConfigMap, error) {
	if key.kind == configMapKind {
		return n.client.CoreV1().ConfigMaps(key.namespace).Get(ctx, key.name, metav1.GetOptions{})
	}
	secret, err := n.client.CoreV1().Secrets(key.namespace).Get(ctx, key.name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return &corev1.ConfigMap{BinaryData: secret.Data, Immutable: secret.Immutable}, nil
}

type sourceKey struct{ kind, namespace, name string }

// sourceCache holds the immutable sources. The kubelet stops watching one, and so serves its old data after a
// delete and create, until no Pod on the node uses that name.
type sourceCache struct {
	mu      sync.Mutex
	entries map[sourceKey]*cachedSource
}

type cachedSource struct {
	users  map[*pod]bool
	frozen *corev1.ConfigMap
}

// use notes that the Pod uses a source. It returns the frozen content, or nil if the source has to be read.
func (c *sourceCache) use(user *pod, key sourceKey) *corev1.ConfigMap {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[key] == nil {
		c.entries[key] = &cachedSource{users: map[*pod]bool{}}
	}
	c.entries[key].users[user] = true
	return c.entries[key].frozen
}

func (c *sourceCache) freeze(key sourceKey, content *corev1.ConfigMap) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries[key].frozen = content
}

// release forgets the sources that only this Pod used.
func (c *sourceCache) release(user *pod) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.entries, func(_ sourceKey, entry *cachedSource) bool {
		delete(entry.users, user)
		return len(entry.users) == 0
	})
}
