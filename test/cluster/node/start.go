package node

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-kz/kubectl-kz/test/cluster/sandbox"
)

const (
	configError = "CreateContainerConfigError"
	createError = "CreateContainerError"
)

// start begins a run of the container, or says why the container has to wait.
func (p *pod) start(ctx context.Context, c *container) (*run, *corev1.ContainerStateWaiting) {
	image, blocked := p.pull(c)
	if blocked != nil {
		return nil, blocked
	}
	spec, err := p.configure(ctx, c, image)
	if err != nil {
		return nil, waiting(configError, err.Error())
	}
	r := &run{id: randomID(), spec: c.spec, image: image, user: spec.User, log: newLog(), startedAt: metav1.Now()}
	r.messageFile = filepath.Join(p.dir, "termination-log-"+r.id)
	if err := os.WriteFile(r.messageFile, nil, 0o644); err != nil {
		return nil, waiting(createError, err.Error())
	}
	spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: r.messageFile, Target: c.spec.TerminationMessagePath})
	spec.Output = r.log
	if spec.PIDsOf, err = p.processesSeenBy(c); err != nil {
		return nil, waiting(createError, err.Error())
	}
	p.note(c, "Created", "Created container: %s", c.spec.Name)

	if r.process, err = p.node.runtime.Start(spec); err != nil {
		message := "failed to create containerd task: failed to create shim task: OCI runtime create failed: " +
			"runc create failed: unable to start container process: error during container init: " + err.Error() + ": unknown"
		p.warn(c, "Failed", "Error: %s", message)
		r.end(time.Now(), 128, "StartError", message)
		r.log.close()
		return r, nil
	}
	p.note(c, "Started", "Started container %s", c.spec.Name)
	p.supervise(ctx, c, r)
	return r, nil
}

// configure fixes what the container starts with: user, environment, command and mounts.
func (p *pod) configure(ctx context.Context, c *container, image *image) (sandbox.Spec, error) {
	security := cmp.Or(c.spec.SecurityContext, &corev1.SecurityContext{})
	user, err := p.user(c.spec.Name, security, image)
	if err != nil {
		return sandbox.Spec{}, err
	}
	env, err := p.environment(ctx, &c.spec)
	if err != nil {
		return sandbox.Spec{}, err
	}
	mounts, err := p.mounts(&c.spec, env)
	if err != nil {
		return sandbox.Spec{}, err
	}
	command := slices.Concat(c.spec.Command, c.spec.Args)
	for i, word := range command {
		command[i] = expand(word, env)
	}
	if len(command) == 0 {
		command = image.command
	}
	hostname, hosts := p.hostname(), sandbox.Mount{Source: p.hostsFile(), Target: "/etc/hosts"}
	return sandbox.Spec{
		Command: command, Env: withRuntimeDefaults(env, hostname, user), Dir: cmp.Or(c.spec.WorkingDir, "/"),
		Hostname: hostname, Folders: image.folders, Mounts: slices.Concat(image.files, []sandbox.Mount{hosts}, mounts),
		User: user, Network: p.network,
		ReadOnlyRoot: isTrue(security.ReadOnlyRootFilesystem), KeepStdinOpen: c.spec.Stdin,
		MayTrace: user.UID == 0 && (isTrue(security.Privileged) ||
			security.Capabilities != nil && slices.Contains(security.Capabilities.Add, "SYS_PTRACE")),
	}, nil
}

func (p *pod) hostname() string {
	name := cmp.Or(p.object.Spec.Hostname, p.object.Name)
	return strings.TrimRight(name[:min(len(name), 63)], "-.")
}

func (p *pod) hostsFile() string { return filepath.Join(p.dir, "hosts") }

// makeNetwork gives the Pod its network, and the names for it.
func (p *pod) makeNetwork() (err error) {
	hosts := fmt.Appendf(nil, "127.0.0.1\tlocalhost\n%s\t%s\n", p.ip, p.hostname())
	if err = errors.Join(os.MkdirAll(p.dir, 0o755), os.WriteFile(p.hostsFile(), hosts, 0o644)); err == nil {
		p.network, err = sandbox.NewNetwork()
	}
	return err
}

// user is the image's, unless the container or the Pod says otherwise.
func (p *pod) user(name string, own *corev1.SecurityContext, image *image) (sandbox.User, error) {
	shared := cmp.Or(p.object.Spec.SecurityContext, &corev1.PodSecurityContext{})
	uid := cmp.Or(own.RunAsUser, shared.RunAsUser)
	if isTrue(cmp.Or(own.RunAsNonRoot, shared.RunAsNonRoot)) {
		if uid == nil && image.user == 0 {
			return sandbox.User{}, fmt.Errorf("container has runAsNonRoot and image will run as root (pod: %q, container: %s)", p.fullName(), name)
		}
		if uid != nil && *uid == 0 {
			return sandbox.User{}, fmt.Errorf("container's runAsUser breaks non-root policy (pod: %q, container: %s)", p.fullName(), name)
		}
	}
	return sandbox.User{UID: int(*cmp.Or(uid, &image.user)), GID: int(*cmp.Or(own.RunAsGroup, shared.RunAsGroup, &image.user))}, nil
}

// processesSeenBy returns the process whose PID namespace the container joins, if any.
func (p *pod) processesSeenBy(c *container) (*sandbox.Process, error) {
	if c.target == "" || p.pause != nil || p.runtimeName() == gVisor {
		return p.pause, nil
	}
	for _, target := range p.containers {
		if target.spec.Name == c.target && target.running() {
			return target.current.process, nil
		}
	}
	return nil, fmt.Errorf("invalid target container: container %q is not running", c.target)
}

func randomID() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(rand.Text()))) }

func isTrue(flag *bool) bool { return flag != nil && *flag }
