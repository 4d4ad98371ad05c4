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

// shelf reads and writes documents in the ConfigMaps, or the Secrets, of one namespace.
type shelf struct {
	cluster   *kube.Cluster
	namespace string
	secret    bool
}

func (s shelf) place(name string) string {
	kind := "ConfigMap"
	if s.secret {
		kind = "Secret"
	}
	return fmt.Sprintf("%s/%s in namespace %s", kind, name, s.namespace)
}

// write stores a document, in place of any of the same name.
func (s shelf) write(ctx context.Context, meta metav1.ObjectMeta, document []byte) error {
	head, err := s.writeAllButHead(ctx, meta, document)
	if err != nil {
		return err
	}
	return s.put(ctx, head)
}

func (s shelf) writeAllButHead(ctx context.Context, meta metav1.ObjectMeta, document []byte) (head part, err error) {
	parts, err := split(meta, document)
	if err != nil {
		return part{}, err
	}
	return parts[0], each(parts[1:], func(_ int, p part) error { return s.put(ctx, p) })
}

// put applies, as that takes one request whether or not the object exists, and is safe to send twice.
func (s shelf) put(ctx context.Context, p part) (err error) {
	core, data := s.cluster.Typed.CoreV1(), map[string][]byte{dataKey: p.data}
	options := metav1.ApplyOptions{FieldManager: fieldManager, Force: true}
	if s.secret {
		_, err = core.Secrets(s.namespace).Apply(ctx, applycorev1.Secret(p.Name, s.namespace).
			WithLabels(p.Labels).WithAnnotations(p.Annotations).WithType(secretType).WithData(data), options)
	} else {
		_, err = core.ConfigMaps(s.namespace).Apply(ctx, applycorev1.ConfigMap(p.Name, s.namespace).
			WithLabels(p.Labels).WithAnnotations(p.Annotations).WithBinaryData(data), options)
	}
	return err
}

func (s shelf) get(ctx context.Context, name string) (part, error) {
	if s.secret {
		secret, err := s.cluster.Typed.CoreV1().Secrets(s.namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return part{}, err
		}
		return part{ObjectMeta: secret.ObjectMeta, data: secret.Data[dataKey]}, nil
	}
	configMap, err := s.cluster.Typed.CoreV1().ConfigMaps(s.namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return part{}, err
	}
	return partOf(configMap), nil
}

func partOf(configMap *corev1.ConfigMap) part {
	return part{ObjectMeta: configMap.ObjectMeta, data: configMap.BinaryData[dataKey]}
}

// open returns the document that a head starts.
func (s shelf) open(ctx context.Context, head part) ([]byte, error) {
	s.namespace = head.Namespace
	unreadable := func(err error) error { return &UnreadableError{Place: s.place(head.Name), Err: err} }
	names, err := otherParts(head)
	if err != nil {
		return nil, unreadable(err)
	}
	others := make([]part, len(names))
	err = each(names, func(i int, name string) (err error) {
		if others[i], err = s.get(ctx, name); apierrors.IsNotFound(err) {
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
func (s shelf) heads(ctx context.Context, match labels.Set) ([]part, error) {
	var heads []part
	for options := (metav1.ListOptions{LabelSelector: match.String(), Limit: partsInPage}); ; {
		page, err := s.cluster.Typed.CoreV1().ConfigMaps(s.namespace).List(ctx, options)
		if err != nil {
			return nil, err
		}
		for i := range page.Items {
			if isHead(page.Items[i].ObjectMeta) {
				heads = append(heads, partOf(&page.Items[i]))
			}
		}
		if options.Continue = page.Continue; options.Continue == "" {
			return heads, nil
		}
	}
}

// index returns the metadata of every matching part, without its content.
func (s shelf) index(ctx context.Context, selector string) ([]metav1.ObjectMeta, error) {
	list, err := s.cluster.Metadata.Resource(corev1.SchemeGroupVersion.WithResource(s.resource())).Namespace(s.namespace).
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
func (s shelf) remove(ctx context.Context, parts []metav1.ObjectMeta) error {
	client := s.cluster.Metadata.Resource(corev1.SchemeGroupVersion.WithResource(s.resource())).Namespace(s.namespace)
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

func (s shelf) resource() string {
	if s.secret {
		return "secrets"
	}
	return "configmaps"
}

// each calls do for all items in parallel, and returns the error of the first that had one.
func each[T any](items []T, do func(index int, item T) error) error {
	errs := make([]error, len(items))
	kube.Each(items, func(i int, item T) { errs[i] = do(i, item) })
	return cmp.Or(errs...)
}
