package kube

import (
	"context"
	"encoding/json"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// Write says how a write is made.
type Write struct {
	Manager string
	DryRun  bool
	// Force lets an apply take fields from other managers.
	Force bool
}

// Apply sends an object by server-side apply, and reports whether that created it.
func (c *Cluster) Apply(ctx context.Context, resource Resource, object *unstructured.Unstructured, how Write) (
	result *unstructured.Unstructured, created bool, err error,
) {
	request := c.raw.Patch(types.ApplyPatchType).AbsPath(resource.path(object.GetNamespace(), object.GetName())).
		Param("force", strconv.FormatBool(how.Force))
	reply := send(ctx, request, object.Object, how).WasCreated(&created)
	result, err = decodeObject(reply)
	return result, created, err
}

// Create sends a new object.
func (c *Cluster) Create(ctx context.Context, resource Resource, object *unstructured.Unstructured, how Write) (
	*unstructured.Unstructured, error,
) {
	request := c.raw.Post().AbsPath(resource.path(object.GetNamespace(), "")).SetHeader("Content-Type", "application/json")
	return decodeObject(send(ctx, request, object.Object, how))
}

// Merge sends a JSON merge patch.
func (c *Cluster) Merge(ctx context.Context, resource Resource, ref manifest.Ref, patch map[string]any, how Write) (
	*unstructured.Unstructured, error,
) {
	request := c.raw.Patch(types.MergePatchType).AbsPath(resource.path(ref.Namespace, ref.Name))
	return decodeObject(send(ctx, request, patch, how))
}

// Delete deletes this very object, never a successor of the same name. One that has gone already is no error.
func (c *Cluster) Delete(ctx context.Context, resource Resource, object metav1.Object, options metav1.DeleteOptions) error {
	if options.Preconditions == nil {
		options.Preconditions = metav1.NewUIDPreconditions(string(object.GetUID()))
	}
	if options.PropagationPolicy == nil {
		// The default for a Job would orphan its Pods.
		options.PropagationPolicy = new(metav1.DeletePropagationBackground)
	}
	options.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"}
	body, err := json.Marshal(options)
	if err != nil {
		return err
	}
	request := c.raw.Delete().AbsPath(resource.path(object.GetNamespace(), object.GetName())).SetHeader("Content-Type", "application/json")
	for _, dryRun := range options.DryRun {
		request.Param("dryRun", dryRun) // The server reads the body, but an audit log shows only the address.
	}
	err = request.Body(body).Do(ctx).Error()
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func send(ctx context.Context, request *rest.Request, body map[string]any, how Write) rest.Result {
	request.Param("fieldManager", how.Manager).Param("fieldValidation", metav1.FieldValidationStrict)
	if how.DryRun {
		request.Param("dryRun", metav1.DryRunAll)
	}
	encoded, _ := json.Marshal(body) //nolint:errchkjson // It was decoded from JSON or YAML.
	return request.Body(encoded).Do(ctx)
}
