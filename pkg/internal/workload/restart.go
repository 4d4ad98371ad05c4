package workload

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// RestartCommand returns the kubectl command that rolls a Deployment, StatefulSet or DaemonSet.
func RestartCommand(object *unstructured.Unstructured) string {
	return fmt.Sprintf("kubectl rollout restart %s/%s %s", strings.ToLower(object.GetKind()), object.GetName(), WriteFlags(object))
}

// WriteFlags returns the kubectl flags for a write to an object that its deploy tool will not undo.
func WriteFlags(object metav1.Object) string {
	flags := "-n " + object.GetNamespace()
	// Flux removes what kubectl's own field managers write, which would roll the Pods a second time.
	if slices.ContainsFunc(manifest.OtherTools(object), func(tool manifest.Tool) bool { return tool.Name == manifest.Flux }) {
		flags += " --field-manager=flux-client-side-apply"
	}
	return flags
}
