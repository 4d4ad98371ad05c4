package podio

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/configref"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/redact"
)

// LearnSecrets teaches a redactor each Secret that a Pod's containers can see. The error says why it may still not
// know every value that they have held since they started. What they printed must then not be shown.
func LearnSecrets(ctx context.Context, cluster *kube.Cluster, pod *corev1.Pod, started time.Time, into *redact.Redactor) error {
	required := map[string]bool{}
	var names []string
	for _, reference := range configref.InPod(&pod.Spec) {
		if reference.Kind != manifest.Secret || reference.Via == configref.Credentials {
			continue
		}
		if _, listed := required[*reference.Name]; !listed {
			names = append(names, *reference.Name)
		}
		required[*reference.Name] = required[*reference.Name] || !reference.Optional
	}
	var obstacle error
	for _, name := range names {
		secret, err := cluster.Get(ctx, kube.BuiltIn(manifest.Secret), pod.Namespace, name)
		into.AddObject(secret)
		switch {
		case err != nil:
			obstacle = unmaskable(name, "cannot be read")
		case secret == nil && required[name]:
			obstacle = unmaskable(name, "is gone")
		case secret != nil && manifest.LastWrite(secret).After(started):
			obstacle = unmaskable(name, "has changed since the container started")
		}
	}
	return obstacle
}

func unmaskable(secret, cause string) error {
	return fmt.Errorf("%s/%s %s, so its values could not be masked", manifest.Secret.Kind, secret, cause)
}
