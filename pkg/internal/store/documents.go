package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
)

const (
	dataKey      = "data.gz"
	fieldManager = "kubectl-kz"
	// A type of their own keeps kz's Secrets from being taken for an app's.
	secretType corev1.SecretType = "kubectl-kz/revision"
	// A page of full parts stays under 50 MiB.
	partsInPage = 64
)

// documents reads and writes documents in the ConfigMaps, or the Secrets, of one namespace.
type documents struct {
	cluster   *kube.Cluster
	namespace string
	secret    bool
}

func (d documents) place(name string) string {
	kind := "ConfigMap"
	if d.secret {
		kind = "Secret"
	}
	return fmt.Sprintf("%s/%s in namespace %s", kind, name, d.namespace)
}

// write stores a document, in place of any of the same name.
func (d documents) write(ctx context.Context, meta metav1.ObjectMeta, document []byte) error {
	head, err := d.writeAllButHead(ctx, meta, document)
	if err != nil {
		return err
	}
	return d.put(ctx, head)
}

func (d documents) writeAllButHead(ctx context.Context, meta metav1.ObjectMeta, document []byte) (head part, err error) {
	parts, err := split(meta, document)
	if err != nil {
		return part{}, err
	}
	return parts[0], each(parts[1:], func(_ int, p part) error { return d.put(ctx, p) })
}

// put applies, as that takes one request whether or not the object exists, and is safe to send twice.
func (d documents) put(ctx context.Context, p part) (err error) {
	core, data := d.cluster.Typed.CoreV1(), map[string][]byte{dataKey: p.data}
	options := metav1.ApplyOptions{FieldManager: fieldManager, Force: true}
	if d.secret {
		_, err = core.Secrets(d.namespace).Apply(ctx, applycorev1.Secret(p.Name, d.namespace).
			WithLabels(p.Labels).WithAnnotations(p.Annotations).WithType(secretType).WithData(data), options)
	} else {
		_, err = core.ConfigMaps(d.namespace).Apply(ctx, applycorev1.ConfigMap(p.Name, d.namespace).
			WithLabels(p.Labels).WithAnnotations(p.Annotations).WithBinaryData(data), options)
	}
	return err
}

func (d documents) get(ctx context.Context, name string) (part, error) {
	if d.secret {
		secret, err := d.cluster.Typed.CoreV1().Secrets(d.namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return part{}, err
		}
		return part{ObjectMeta: secret.ObjectMeta, data: secret.Data[dataKey]}, nil
	}
	configMap, err := d.cluster.Typed.CoreV1().ConfigMaps(d.namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return part{}, err
	}
	return partOf(configMap), nil
}

func partOf(configMap *corev1.ConfigMap) part {
	return part{ObjectMeta: configMap.ObjectMeta, data: configMap.BinaryData[dataKey]}
}

// open returns the document that a head starts.
func (d documents) open(ctx context.Context, head part) ([]byte, error) {
	d.namespace = head.Namespace
	unreadable := func(err error) error { return &UnreadableError{Place: d.place(head.Name), Err: err} }
	names, err := otherParts(head)
	if err != nil {
		return nil, unreadable(err)
	}
	others := make([]part, len(names))
	err = each(names, func(i int, name string) (err error) {
		if others[i], err = d.get(ctx, name); apierrors.IsNotFound(err) {
			return unreadable(fmt.Errorf("it is cut off: its part %s is gone", name))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	document, err := join(slices.Concat([]part{head}, others))
	if err != nil {
		return nil, unreadable(err)
	}
	return document, nil
}

// heads returns the first part of each matching document in ConfigMaps. An empty namespace means all of them.
func (d documents) heads(ctx context.Context, match labels.Set) ([]part, error) {
	var heads []part
	options := metav1.ListOptions{LabelSelector: match.String(), Limit: partsInPage}
	err := kube.EachPage(ctx, d.cluster.Typed.CoreV1().ConfigMaps(d.namespace).List, options, func(page *corev1.ConfigMapList) {
		for i := range page.Items {
			if isHead(page.Items[i].ObjectMeta) {
				heads = append(heads, partOf(&page.Items[i]))
			}
		}
	})
	return heads, err
}

// index returns the metadata of every matching part, without its content.
func (d documents) index(ctx context.Context, selector string) ([]metav1.ObjectMeta, error) {
	list, err := d.cluster.Metadata.Resource(corev1.SchemeGroupVersion.WithResource(d.resource())).Namespace(d.namespace).
		List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	index := make([]metav1.ObjectMeta, len(list.Items))
	for i := range list.Items {
		index[i] = list.Items[i].ObjectMeta
	}
	return index, nil
}

// remove deletes the parts, unless they have been written again since they were listed.
func (d documents) remove(ctx context.Context, parts []metav1.ObjectMeta) error {
	client := d.cluster.Metadata.Resource(corev1.SchemeGroupVersion.WithResource(d.resource())).Namespace(d.namespace)
	return each(parts, func(_ int, meta metav1.ObjectMeta) error {
		err := client.Delete(ctx, meta.Name, metav1.DeleteOptions{
			Preconditions: &metav1.Preconditions{UID: &meta.UID, ResourceVersion: &meta.ResourceVersion},
		})
		if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
			return nil
		}
		return err
	})
}

func (d documents) resource() string {
	if d.secret {
		return "secrets"
	}
	return "configmaps"
}

// each calls do for all items in parallel, and returns the error of the first that had one.
func each[T any](items []T, do func(index int, item T) error) error {
	return cmp.Or(kube.EachError(items, do)...)
}
