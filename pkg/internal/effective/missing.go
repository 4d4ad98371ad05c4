package effective

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/configref"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// Missing is a ConfigMap, Secret or key that a Pod requires, and that does not exist.
type Missing struct {
	Workload manifest.Ref
	Pod      string
	Source   manifest.Ref
	// Key is empty if the whole source is missing.
	Key string
}

// missingKeys returns what would keep a Pod from starting again. A source that could not be read is not among them.
func missingKeys(pod *corev1.Pod, from sources) []keyID {
	var missing []keyID
	add := func(id keyID) {
		if !slices.Contains(missing, id) {
			missing = append(missing, id)
		}
	}
	mounted := map[string]bool{}
	for _, container := range podContainers(&pod.Spec) {
		for _, mount := range container.VolumeMounts {
			mounted[mount.Name] = true
		}
	}
	for _, ref := range configRefs(&pod.Spec) {
		switch s := from.get(ref.Source(pod.Namespace)); {
		case ref.Optional || s.err != nil:
		case ref.Via == configref.Volume && !mounted[ref.Volume]: // The kubelet skips such a volume.
		case s.object == nil:
			add(keyID{source: s.ref})
		case ref.Via == configref.Env && !s.variable(ref.Key).set:
			add(keyID{s.ref, ref.Key})
		default:
			for _, item := range ref.Items {
				if !s.file(item.Key).set {
					add(keyID{s.ref, item.Key})
				}
			}
		}
	}
	return missing
}
