// Package kube is kz's connection to the API server: clients that retry and bound their concurrency, and discovery.
package kube

import (
	"context"
	"fmt"
	"net/http"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/redact"
)

// Cluster is a connection to one API server.
//
// Its clients send a request again after a 429, a 5xx or a dropped connection. So a write whose first reply was
// lost comes back as AlreadyExists, Conflict or NotFound, and the caller must see whether the work is its own.
type Cluster struct {
	// Context and Namespace are the current ones: the kubeconfig's, or the flags'.
	Context, Namespace string
	// Server is the API server's URL, without credentials.
	Server string

	Typed    Clientset
	Dynamic  dynamic.Interface
	Metadata metadata.Interface
	// Streaming is for exec and port-forward, which bring their own transport.
	Streaming *rest.Config

	raw rest.Interface
}

// Connect prepares the clients. It sends no request.
func Connect(config *rest.Config, contextName, namespace string) (*Cluster, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // The transport bounds concurrency instead.
	requestTimeout := config.Timeout
	config.Timeout = 0 // It would cut watches short.
	cluster := &Cluster{
		Context:   contextName,
		Namespace: namespace,
		Server:    redact.WithoutCredentials(config.Host),
		Streaming: rest.CopyConfig(config),
	}

	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return newTransport(next, requestTimeout) })
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	if cluster.raw, err = rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(config), client); err != nil {
		return nil, err
	}
	cluster.Dynamic = dynamic.New(cluster.raw)
	if cluster.Metadata, err = metadata.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	config.ContentType = runtime.ContentTypeProtobuf
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	if cluster.Typed, err = newClientset(config, client); err != nil {
		return nil, err
	}
	return cluster, nil
}

// User returns the name by which the server knows the caller.
func (c *Cluster) User(ctx context.Context) (string, error) {
	review, err := c.Typed.authentication.SelfSubjectReviews().
		Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return review.Status.UserInfo.Username, nil
}

// Version returns the server's version, such as v1.34.3.
func (c *Cluster) Version(ctx context.Context) (string, error) {
	var info struct {
		GitVersion string `json:"gitVersion"`
	}
	if err := decode(c.raw.Get().AbsPath("/version").Do(ctx), &info); err != nil {
		return "", fmt.Errorf("reading the server's version: %w", err)
	}
	return info.GitVersion, nil
}
