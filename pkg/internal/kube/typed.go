package kube

import (
	"errors"
	"net/http"

	appsv1 "k8s.io/client-go/kubernetes/typed/apps/v1"
	authenticationv1 "k8s.io/client-go/kubernetes/typed/authentication/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

// Clientset has the typed clients that kz uses. That of client-go would link those of fifty more API versions.
type Clientset struct {
	core           *corev1.CoreV1Client
	apps           *appsv1.AppsV1Client
	coordination   *coordinationv1.CoordinationV1Client
	authentication *authenticationv1.AuthenticationV1Client
}

func newClientset(config *rest.Config, client *http.Client) (Clientset, error) {
	core, coreErr := corev1.NewForConfigAndClient(config, client)
	apps, appsErr := appsv1.NewForConfigAndClient(config, client)
	coordination, coordinationErr := coordinationv1.NewForConfigAndClient(config, client)
	authentication, authenticationErr := authenticationv1.NewForConfigAndClient(config, client)
	return Clientset{core, apps, coordination, authentication}, errors.Join(coreErr, appsErr, coordinationErr, authenticationErr)
}

// CoreV1 returns the client of Pods, ConfigMaps and the rest of the core group.
func (c Clientset) CoreV1() *corev1.CoreV1Client { return c.core }

// AppsV1 returns the client of workloads.
func (c Clientset) AppsV1() *appsv1.AppsV1Client { return c.apps }

// CoordinationV1 returns the client of Leases.
func (c Clientset) CoordinationV1() *coordinationv1.CoordinationV1Client { return c.coordination }
