package node

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/util/fieldpath"
	"k8s.io/kubectl/pkg/util/resource"

	"github.com/kubectl-kz/kubectl-kz/test/cluster/sandbox"
)

// environment takes envFrom in order, then env in order, over the variables of Services.
func (p *pod) environment(ctx context.Context, c *corev1.Container) (map[string]string, error) {
	env := p.serviceVariables()
	for _, from := range c.EnvFrom {
		var ref source
		if from.SecretRef != nil {
			ref = source{secretKind, from.SecretRef.Name, from.SecretRef.Optional}
		} else {
			ref = source{configMapKind, from.ConfigMapRef.Name, from.ConfigMapRef.Optional}
		}
		data, err := p.read(ctx, ref, false)
		if err != nil {
			return nil, err
		}
		for key, value := range data {
			env[from.Prefix+key] = value
		}
	}
	for _, variable := range c.Env {
		value, found, err := p.valueOf(ctx, c, variable, env)
		if err != nil {
			return nil, err
		}
		if found {
			env[variable.Name] = value
		}
	}
	return env, nil
}

func (p *pod) valueOf(ctx context.Context, c *corev1.Container, variable corev1.EnvVar, env map[string]string) (value string, found bool, err error) {
	switch from := variable.ValueFrom; {
	case from == nil:
		return expand(variable.Value, env), true, nil
	case from.ConfigMapKeyRef != nil:
		return p.readKey(ctx, source{configMapKind, from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Optional}, from.ConfigMapKeyRef.Key)
	case from.SecretKeyRef != nil:
		return p.readKey(ctx, source{secretKind, from.SecretKeyRef.Name, from.SecretKeyRef.Optional}, from.SecretKeyRef.Key)
	default:
		value, err := p.downward(c.Name, from.FieldRef, from.ResourceFieldRef)
		return value, true, err
	}
}

func (p *pod) readKey(ctx context.Context, from source, key string) (value string, found bool, err error) {
	data, err := p.read(ctx, from, false)
	value, found = data[key]
	if err == nil && !found && !isTrue(from.optional) {
		err = fmt.Errorf("couldn't find key %s in %s %s/%s", key, from.kind, p.object.Namespace, from.name)
	}
	return value, found, err
}

// downward answers a reference to a field of the Pod or to a container's resources.
func (p *pod) downward(container string, field *corev1.ObjectFieldSelector, amount *corev1.ResourceFieldSelector) (string, error) {
	if field != nil {
		if value, ok := map[string]string{
			"spec.nodeName": Name, "spec.serviceAccountName": p.object.Spec.ServiceAccountName,
			"status.hostIP": hostIP, "status.hostIPs": hostIP, "status.podIP": p.ip, "status.podIPs": p.ip,
		}[field.FieldPath]; ok {
			return value, nil
		}
		return fieldpath.ExtractFieldPathAsString(p.object, field.FieldPath)
	}
	if amount == nil {
		return "", errors.New("the test node does not know this kind of valueFrom")
	}
	if amount.ContainerName != "" {
		container = amount.ContainerName
	}
	for _, c := range p.containers {
		if c.spec.Name == container {
			limited := c.spec
			limited.Resources.Limits = capacity()
			maps.Copy(limited.Resources.Limits, c.spec.Resources.Limits)
			return resource.ExtractContainerResourceValue(amount, &limited)
		}
	}
	return "", fmt.Errorf("container %s not found", container)
}

// serviceVariables are the links to the API server's Service and to those beside the Pod.
func (p *pod) serviceVariables() map[string]string {
	env := map[string]string{}
	for _, object := range p.node.services.List() {
		service := object.(*corev1.Service)
		linked := service.Namespace == p.object.Namespace && isTrue(p.object.Spec.EnableServiceLinks) ||
			service.Namespace == metav1.NamespaceDefault && service.Name == "kubernetes"
		if ip := service.Spec.ClusterIP; linked && ip != "" && ip != corev1.ClusterIPNone && len(service.Spec.Ports) > 0 {
			prefix, first := strings.ToUpper(strings.ReplaceAll(service.Name, "-", "_")), service.Spec.Ports[0]
			env[prefix+"_SERVICE_HOST"] = ip
			env[prefix+"_SERVICE_PORT"] = strconv.Itoa(int(first.Port))
			env[prefix+"_PORT"] = fmt.Sprintf("%s://%s:%d", strings.ToLower(string(first.Protocol)), ip, first.Port)
		}
	}
	return env
}

// withRuntimeDefaults adds what the image and the runtime set, which expansion does not see.
func withRuntimeDefaults(env map[string]string, hostname string, user sandbox.User) []string {
	all := map[string]string{"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOSTNAME": hostname, "HOME": "/"}
	if user.UID == 0 {
		all["HOME"] = "/root"
	}
	maps.Copy(all, env)
	var list []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		list = append(list, name+"="+all[name])
	}
	return list
}

// expand replaces $(NAME) where env has it and leaves it where not. $$ is a plain $.
func expand(text string, env map[string]string) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "$")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		name, after, closed := strings.Cut(rest, ")")
		name, opened := strings.CutPrefix(name, "(")
		if !opened || !closed {
			out.WriteString("$")
			text = strings.TrimPrefix(rest, "$")
			continue
		}
		value, set := env[name]
		if !set {
			value = "$(" + name + ")"
		}
		out.WriteString(value)
		text = after
	}
}
