package effective

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/configref"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

const initRunsOnce = "an init container runs once for each Pod, and the app keeps what it wrote"

// podContainers leaves out ephemeral containers, which are no part of a release.
func podContainers(spec *corev1.PodSpec) []*corev1.Container {
	return configref.Containers(spec)[:len(spec.InitContainers)+len(spec.Containers)]
}

// runsOnce is true for an init container that is no sidecar.
func runsOnce(spec *corev1.PodSpec, container *corev1.Container) bool {
	return ptr.Deref(container.RestartPolicy, "") != corev1.ContainerRestartPolicyAlways &&
		slices.ContainsFunc(spec.InitContainers, func(c corev1.Container) bool { return c.Name == container.Name })
}

// sharedOutputs returns the paths at which an init container can write files that a later container sees.
func sharedOutputs(spec *corev1.PodSpec, container *corev1.Container) []string {
	all := podContainers(spec)
	later := all[slices.IndexFunc(all, func(c *corev1.Container) bool { return c.Name == container.Name })+1:]
	var paths []string
	for _, mount := range container.VolumeMounts {
		writable := !mount.ReadOnly && slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool {
			return v.Name == mount.Name && v.ConfigMap == nil && v.Secret == nil && v.Projected == nil && v.DownwardAPI == nil
		})
		if writable && slices.ContainsFunc(later, func(c *corev1.Container) bool {
			return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == mount.Name })
		}) {
			paths = append(paths, mount.MountPath)
		}
	}
	return paths
}

// initValues returns the values that an init container may have left behind for the app.
// One that shares no volume, such as a migration, leaves none.
func initValues(pod *corev1.Pod, container *corev1.Container, values []value, from sources) []value {
	outputs := sharedOutputs(&pod.Spec, container)
	if len(outputs) == 0 {
		return nil
	}
	// A shared scratch folder alone does not show that config is written to it.
	command := strings.Join(slices.Concat(container.Command, container.Args), " ")
	writesConfig := slices.ContainsFunc(values, func(v value) bool { return v.via != record.ViaEnv }) ||
		slices.ContainsFunc(outputs, func(path string) bool { return strings.Contains(command, path) })
	// Nor does an app that mounts a key itself need a copy of it.
	mounted := map[keyID]bool{}
	for i := range pod.Spec.Containers {
		for _, v := range expected(pod, &pod.Spec.Containers[i], from) {
			mounted[v.origins()[0].id()] = mounted[v.origins()[0].id()] || v.via == record.ViaVolume
		}
	}
	for i, v := range values {
		values[i].fromInit, values[i].copied = true, writesConfig && !mounted[v.origins()[0].id()]
	}
	return values
}

// inferInit gives the verdict on a value of an init container that has ended.
func (s *containerView) inferInit(v value) finding {
	verdict := s.inferVerdict(v)
	var f finding
	switch {
	case v.uncertainty() != "":
		f = unknown(v, v.uncertainty())
	case verdict == record.Stale && v.copied:
		f = s.inferredStale(v)
	case verdict == record.Current && s.mayBeCached(v):
		f = unknown(v, cachedByKubelet)
	case verdict == record.Current:
		f = s.current(v, record.Inferred)
	default:
		f = unknown(v, "the source was written after an init container had read it, so the app may have an old copy")
	}
	f.fromInit = true
	return f
}
