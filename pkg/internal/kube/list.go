package kube

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/json"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// PageSize is how many objects kz asks for in one page of a list.
const PageSize = 500

const acceptMetadata = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"

// EachPage passes each page of a list to visit, until the last one or an error.
func EachPage[List interface{ GetContinue() string }](ctx context.Context, list func(context.Context, metav1.ListOptions) (List, error),
	options metav1.ListOptions, visit func(List),
) error {
	for options.Limit = cmp.Or(options.Limit, PageSize); ; {
		page, err := list(ctx, options)
		if err != nil {
			return err
		}
		visit(page)
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return nil
		}
	}
}

// List passes each object of a resource to visit. It holds one object in memory at a time, since a page of large
// ConfigMaps can be hundreds of megabytes. It leaves out kz's own records. An empty namespace means all of them.
func (c *Cluster) List(ctx context.Context, resource Resource, namespace string, visit func(*unstructured.Unstructured)) error {
	decode := func(from json.Decoder) (*unstructured.Unstructured, error) {
		object := &unstructured.Unstructured{}
		err := from.Decode(&object.Object)
		object.SetGroupVersionKind(resource.GroupVersion().WithKind(resource.Kind))
		return object, err
	}
	request := func() *rest.Request { return c.listRequest(resource, namespace) }
	return lister[*unstructured.Unstructured]{request, decode, visit}.readAll(ctx)
}

// ListMetadata is [Cluster.List] without the objects' content.
func (c *Cluster) ListMetadata(ctx context.Context, resource Resource, namespace string, visit func(metav1.Object)) error {
	decode := func(from json.Decoder) (metav1.Object, error) {
		object := &metav1.PartialObjectMetadata{}
		return object, from.Decode(object)
	}
	request := func() *rest.Request { return c.listRequest(resource, namespace).SetHeader("Accept", acceptMetadata) }
	return lister[metav1.Object]{request, decode, visit}.readAll(ctx)
}

func (c *Cluster) listRequest(resource Resource, namespace string) *rest.Request {
	request := c.raw.Get().AbsPath(resource.path(namespace, "")).Param("limit", strconv.Itoa(PageSize))
	if kind := resource.GroupKind(); kind == manifest.ConfigMap || kind == manifest.Secret {
		request.Param("labelSelector", "!"+manifest.StoreLabel)
	}
	return request
}

// lister decodes the items of a list as they arrive.
type lister[T metav1.Object] struct {
	request func() *rest.Request
	decode  func(json.Decoder) (T, error)
	visit   func(T)
}

func (l lister[T]) readAll(ctx context.Context) error {
	// The transport cannot send a request again once its reply is being read. So that is done here,
	// and an object that was visited before the reply broke off is not visited again.
	visited := map[manifest.Ref]bool{}
	for page, tries := "", 1; ; tries++ {
		body, err := l.request().Param("continue", page).Stream(streamed(ctx))
		if err != nil {
			return err
		}
		next, err := l.readPage(body, visited)
		switch {
		case err == nil && next != "":
			page, tries = next, 0
		case err == nil || tries == minTries || !isDropped(err):
			return err
		}
	}
}

// readPage returns the token of the next page, or "" after the last.
func (l lister[T]) readPage(body io.ReadCloser, visited map[manifest.Ref]bool) (next string, err error) {
	defer func() { _ = body.Close() }() // All that matters has been read by then.
	from := json.NewDecoderCaseSensitivePreserveInts(body)
	var metadata metav1.ListMeta
	err = eachElement(from, func() error {
		switch field, err := from.Token(); {
		case err != nil:
			return err
		case field == "metadata":
			return from.Decode(&metadata)
		case field != "items":
			return from.Decode(new(any))
		}
		return eachElement(from, func() error {
			object, err := l.decode(from)
			if key := (manifest.Ref{Namespace: object.GetNamespace(), Name: object.GetName()}); err == nil && !visited[key] {
				visited[key] = true
				l.visit(object)
			}
			return err
		})
	})
	if err != nil {
		return "", fmt.Errorf("reading the server's list: %w", err)
	}
	return metadata.Continue, nil
}

// eachElement calls read for each element of the JSON array, or each field of the object, that comes next.
func eachElement(from json.Decoder, read func() error) error {
	if opening, err := from.Token(); err != nil || opening == nil {
		return err
	}
	for from.More() {
		if err := read(); err != nil {
			return err
		}
	}
	_, err := from.Token()
	return err
}
