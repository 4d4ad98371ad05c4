package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-kz/kubectl-kz/test/cluster/sandbox"
)

// volumes is the state of a Pod's volumes.
type volumes struct {
	written     map[string]files // by name, for each volume that is mounted
	token       string
	nextRefresh time.Time
	retryDelay  time.Duration
}

// mountVolumes brings the volumes up to date when that is due, and reports whether all are mounted.
// One that fails later keeps its last content, as under the kubelet.
func (p *pod) mountVolumes(ctx context.Context) bool {
	state := &p.volumes
	if state.written == nil {
		state.written = map[string]files{}
	}
	used := slices.DeleteFunc(slices.Clone(p.object.Spec.Volumes), func(volume corev1.Volume) bool { return !p.mountsVolume(volume.Name) })
	if p.due(state.nextRefresh) {
		delay := syncEvery
		for _, volume := range used {
			if err := p.refresh(ctx, volume); err != nil {
				p.warn(nil, "FailedMount", "MountVolume.SetUp failed for volume %q : %v", volume.Name, err)
				delay = doubled(state.retryDelay, 500*time.Millisecond, 2*time.Minute)
			}
		}
		state.retryDelay, state.nextRefresh = delay, time.Now().Add(delay)
		p.due(state.nextRefresh)
	}
	return len(state.written) == len(used)
}

// mountsVolume matters because the kubelet ignores a volume that no container mounts.
func (p *pod) mountsVolume(name string) bool {
	return slices.ContainsFunc(p.containers, func(c *container) bool {
		return slices.ContainsFunc(c.spec.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == name })
	})
}

func (p *pod) refresh(ctx context.Context, volume corev1.Volume) error {
	old, mounted := p.volumes.written[volume.Name]
	if mounted && strings.HasPrefix(volume.Name, "kube-api-access-") {
		return nil // every Pod has this one, and it does not change
	}
	content := files{}
	projections, mode := projectionsOf(volume)
	for _, projection := range projections {
		if err := p.project(ctx, projection, *cmp.Or(mode, new(int32(0o644))), content); err != nil {
			return err
		}
	}
	dir := p.volumeDir(volume)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if projections != nil && (!mounted || !maps.Equal(old, content)) {
		if err := content.replace(dir, old); err != nil {
			return err
		}
	}
	p.volumes.written[volume.Name] = content
	return nil
}

// volumeDir never leaves the node's own directory, not even for a hostPath.
func (p *pod) volumeDir(volume corev1.Volume) string {
	switch {
	case volume.PersistentVolumeClaim != nil:
		return filepath.Join(p.node.dir, "claims", p.object.Namespace, volume.PersistentVolumeClaim.ClaimName)
	case volume.HostPath != nil:
		return filepath.Join(p.node.dir, "host", filepath.Join("/", volume.HostPath.Path))
	default:
		return filepath.Join(p.dir, "volumes", volume.Name)
	}
}

// projectionsOf states a volume that the API fills as a projected one. For any other it returns nil.
func projectionsOf(volume corev1.Volume) (projections []corev1.VolumeProjection, defaultMode *int32) {
	switch {
	case volume.Projected != nil:
		return volume.Projected.Sources, volume.Projected.DefaultMode
	case volume.ConfigMap != nil:
		from := volume.ConfigMap
		projection := corev1.ConfigMapProjection{LocalObjectReference: from.LocalObjectReference, Items: from.Items, Optional: from.Optional}
		return []corev1.VolumeProjection{{ConfigMap: &projection}}, from.DefaultMode
	case volume.Secret != nil:
		from := volume.Secret
		projection := corev1.SecretProjection{Items: from.Items, Optional: from.Optional}
		projection.Name = from.SecretName
		return []corev1.VolumeProjection{{Secret: &projection}}, from.DefaultMode
	case volume.DownwardAPI != nil:
		projection := corev1.DownwardAPIProjection{Items: volume.DownwardAPI.Items}
		return []corev1.VolumeProjection{{DownwardAPI: &projection}}, volume.DownwardAPI.DefaultMode
	}
	return nil, nil
}

func (p *pod) project(ctx context.Context, from corev1.VolumeProjection, mode int32, into files) error {
	switch {
	case from.ConfigMap != nil:
		return p.projectKeys(ctx, source{configMapKind, from.ConfigMap.Name, from.ConfigMap.Optional}, from.ConfigMap.Items, mode, into)
	case from.Secret != nil:
		return p.projectKeys(ctx, source{secretKind, from.Secret.Name, from.Secret.Optional}, from.Secret.Items, mode, into)
	case from.DownwardAPI != nil:
		for _, item := range from.DownwardAPI.Items {
			value, err := p.downward("", item.FieldRef, item.ResourceFieldRef)
			if err != nil {
				return err
			}
			into[filepath.Clean(item.Path)] = file{value, *cmp.Or(item.Mode, &mode)}
		}
		return nil
	case from.ServiceAccountToken != nil:
		token, err := p.token(ctx)
		into[filepath.Clean(from.ServiceAccountToken.Path)] = file{token, mode}
		return err
	default:
		return errors.New("the test node does not know this kind of projection")
	}
}

func (p *pod) projectKeys(ctx context.Context, from source, items []corev1.KeyToPath, mode int32, into files) error {
	data, err := p.read(ctx, from, true)
	if err != nil {
		return err
	}
	if len(items) == 0 {
		for key, value := range data {
			into[key] = file{value, mode}
		}
	}
	for _, item := range items {
		switch value, found := data[item.Key]; {
		case found:
			into[filepath.Clean(item.Path)] = file{value, *cmp.Or(item.Mode, &mode)}
		case isTrue(from.optional):
		case from.kind == secretKind:
			return fmt.Errorf("references non-existent secret key: %s", item.Key)
		default:
			return fmt.Errorf("configmap references non-existent config key: %s", item.Key)
		}
	}
	return nil
}

func (p *pod) token(ctx context.Context) (string, error) {
	if p.volumes.token == "" {
		accounts := p.node.client.CoreV1().ServiceAccounts(p.object.Namespace)
		reply, err := accounts.CreateToken(ctx, p.object.Spec.ServiceAccountName, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
		if err != nil {
			return "", fmt.Errorf("failed to fetch token: %w", err)
		}
		p.volumes.token = reply.Status.Token
	}
	return p.volumes.token, nil
}

// mounts binds a subPath to the file that it names now, so that it never follows an update.
func (p *pod) mounts(c *corev1.Container, env map[string]string) ([]sandbox.Mount, error) {
	var mounts []sandbox.Mount
	for _, mount := range c.VolumeMounts {
		all := p.object.Spec.Volumes
		volume := all[slices.IndexFunc(all, func(volume corev1.Volume) bool { return volume.Name == mount.Name })]
		subPath := cmp.Or(mount.SubPath, expand(mount.SubPathExpr, env), ".")
		source := filepath.Join(p.volumeDir(volume), subPath)
		if !filepath.IsLocal(subPath) || ensureExists(source) != nil {
			return nil, fmt.Errorf("failed to prepare subPath for volumeMount %q of container %q", mount.Name, c.Name)
		}
		projections, _ := projectionsOf(volume)
		mounts = append(mounts, sandbox.Mount{
			Source: source, Target: filepath.Join("/", mount.MountPath), ReadOnly: mount.ReadOnly || projections != nil,
		})
	}
	return mounts, nil
}

// ensureExists makes a directory of a subPath that names nothing, as the kubelet does.
func ensureExists(path string) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	return os.MkdirAll(path, 0o755)
}
