package kube

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
)

// Up to this many objects of a kind are read by name, since the namespace may hold thousands of others.
const maxGets = 16

// Get reads one object. It returns nil, and no error, if there is none.
func (c *Cluster) Get(ctx context.Context, resource Resource, namespace, name string) (*unstructured.Unstructured, error) {
	object, err := decodeObject(c.raw.Get().AbsPath(resource.path(namespace, name)).Do(ctx))
	if apierrors.IsNotFound(err) {
		return nil, nil //nolint:nilnil // Absence is an ordinary answer.
	}
	return object, err
}

// Lookup is the answer for one name: the object, an error, or neither if there is no such object.
type Lookup struct {
	Object *unstructured.Unstructured
	Err    error
}

// GetAll reads the named objects by the quickest way that the caller is allowed. The answers are in the names' order.
func (c *Cluster) GetAll(ctx context.Context, resource Resource, namespace string, names []string) []Lookup {
	answers := make([]Lookup, len(names))
	if len(names) > maxGets {
		sorted := slices.Sorted(slices.Values(names))
		found := make(map[string]*unstructured.Unstructured, len(names))
		err := c.List(ctx, resource, namespace, func(object *unstructured.Unstructured) {
			if _, wanted := slices.BinarySearch(sorted, object.GetName()); wanted {
				found[object.GetName()] = object
			}
		})
		if !IsRefusal(err) {
			for i, name := range names {
				answers[i] = Lookup{Object: found[name], Err: err}
			}
			return answers
		}
	}
	Each(names, func(i int, name string) {
		answers[i].Object, answers[i].Err = c.Get(ctx, resource, namespace, name)
	})
	return answers
}

// Each calls do for every item, [Concurrency] at a time, and waits for them all.
func Each[T any](items []T, do func(index int, item T)) {
	var group errgroup.Group
	group.SetLimit(Concurrency)
	for i, item := range items {
		group.Go(func() error {
			do(i, item)
			return nil
		})
	}
	_ = group.Wait() // No call returns an error.
}

// EachError is [Each] for calls that can fail. All are made, and it returns the error of each.
func EachError[T any](items []T, do func(index int, item T) error) []error {
	errs := make([]error, len(items))
	Each(items, func(i int, item T) { errs[i] = do(i, item) })
	return errs
}

func decode[T any](result rest.Result, into *T) error {
	if err := result.Error(); err != nil {
		return err
	}
	body, _ := result.Raw()
	return json.Unmarshal(body, into)
}

func decodeObject(result rest.Result) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	if err := decode(result, &object.Object); err != nil {
		return nil, err
	}
	return object, nil
}
