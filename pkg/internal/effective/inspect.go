package effective

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/podio"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

const (
	// An exec is given the environment that the container started with, whatever its first process did since.
	ownEnviron = "/proc/self/environ"
	// A debugger reaches its target through the target's first process.
	targetEnviron = "/proc/1/environ"
	targetRoot    = "/proc/1/root"

	// Beyond the declared files, there is room for the environment and for older versions that were larger.
	spareBytes = 8 << 20
)

var (
	errNoExec      = errors.New("--no-exec is set")
	errOwnPID      = errors.New("the container runtime does not show a debug container its target's processes")
	errNotRunning  = errors.New("the container is not running")
	errRestarted   = errors.New("the container stopped during the check")
	errSharedPIDs  = errors.New("the Pod shares its processes, so a debug container cannot tell which is this container's")
	errOverwritten = errors.New("the container's first process has overwritten its environment")
	errOutOfReach  = errors.New("the debug container cannot reach the file")
)

// observation is what was seen in a container.
type observation struct {
	// err says why nothing was.
	err    error
	env    map[string]string
	envErr error
	files  map[slot]podio.File
	// viaDebugger is true for a view from a debugger.
	viaDebugger bool
	// processErr says why a debugger cannot reach its target's first process.
	processErr error
}

// of returns what a slot holds, or why that was not seen.
func (s observation) of(at slot) (content, error) {
	if s.err != nil {
		return content{}, s.err
	}
	if at.via == record.ViaEnv {
		text, set := s.env[at.target]
		return content{text, set}, s.envErr
	}
	switch file := s.files[at]; {
	case at.via == record.ViaSubPath && s.processErr != nil:
		return content{}, s.processErr
	case !errors.Is(file.Err, fs.ErrNotExist):
		return content{string(file.Content), true}, file.Err
	case s.viaDebugger && at.via == record.ViaSubPath: // An absolute link on the way leads into the debugger's own files.
		return content{}, errOutOfReach
	}
	return content{}, nil
}

// inspect reads a container's values by the best way in that there is.
func (c *checker) inspect(ctx context.Context, s *containerView) observation {
	values := slices.DeleteFunc(slices.Clone(s.values), func(v value) bool { return v.whyUnknowable() != "" })
	_, forbidden := c.execForbidden.Load(s.pod.Namespace)
	switch {
	case len(values) == 0:
		return observation{}
	case s.status.State.Running == nil:
		return observation{err: errNotRunning}
	case c.NoExec:
		return observation{err: errNoExec}
	case forbidden:
		return observation{err: podio.ErrExecForbidden}
	}
	target := podio.Container{Pod: s.pod, Name: s.status.Name}
	seen := c.read(ctx, target, values, false)
	if seen.err != nil && !isPermanent(seen.err) {
		target.Pod = podio.Reread(ctx, c.cluster, s.pod)
		switch {
		case target.Pod == nil:
			return observation{err: podio.ErrPodGone}
		case target.Status().State.Running == nil || target.Status().ContainerID != s.status.ContainerID:
			return observation{err: errRestarted}
		}
		seen = c.read(ctx, target, values, false)
	}
	if errors.Is(seen.err, podio.ErrExecForbidden) {
		c.execForbidden.Store(s.pod.Namespace, true)
	}
	if errors.Is(seen.err, podio.ErrNoCat) && c.DebugImage != "" {
		return c.inspectFromDebugger(ctx, target, values)
	}
	return seen
}

// hasEnded reports whether there is no longer a running container to speak of.
func hasEnded(err error) bool {
	return errors.Is(err, podio.ErrPodGone) || errors.Is(err, errNotRunning) || errors.Is(err, errRestarted)
}

func isPermanent(err error) bool {
	permanent := []error{podio.ErrNoCat, podio.ErrExecForbidden, podio.ErrHung, podio.ErrTooLarge}
	return slices.ContainsFunc(permanent, func(cause error) bool { return errors.Is(err, cause) })
}

func (c *checker) inspectFromDebugger(ctx context.Context, target podio.Container, values []value) observation {
	shared := target.Pod.Spec.HostPID || ptr.Deref(target.Pod.Spec.ShareProcessNamespace, false)
	if shared {
		values = slices.DeleteFunc(values, func(v value) bool { return v.via != record.ViaVolume })
	}
	if len(values) == 0 {
		return observation{err: errSharedPIDs}
	}
	debugger, err := podio.EnsureDebugger(ctx, c.cluster, target, c.DebugImage)
	if err != nil {
		return observation{err: err}
	}
	seen := c.read(ctx, debugger, values, true)
	if shared {
		return seen.withoutProcess(errSharedPIDs)
	}
	return seen.ofTarget()
}

// ofTarget checks whose first process a debugger saw. Under gVisor it is the debugger's own.
func (s observation) ofTarget() observation {
	if _, own := s.env[podio.DebuggerVariable]; own {
		return s.withoutProcess(errOwnPID)
	}
	return s
}

// read reads all the values with one exec.
func (c *checker) read(ctx context.Context, in podio.Container, values []value, viaDebugger bool) observation {
	var paths []string
	limit := spareBytes
	for _, v := range values {
		paths, limit = append(paths, pathOf(v, viaDebugger)), limit+len(v.want.text)
		if viaDebugger && v.via == record.ViaSubPath {
			paths = append(paths, targetEnviron) // It tells whose files these are.
		}
	}
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	files, err := podio.ReadFiles(ctx, c.cluster, in, paths, limit)
	if err != nil {
		return observation{err: err}
	}
	seen := observation{files: map[slot]podio.File{}, viaDebugger: viaDebugger}
	for _, v := range values {
		if i, _ := slices.BinarySearch(paths, pathOf(v, viaDebugger)); v.via != record.ViaEnv {
			seen.files[v.slot] = files[i]
		}
	}
	if i, found := slices.BinarySearch(paths, environOf(viaDebugger)); found {
		seen.env, seen.envErr = parseEnviron(files[i], viaDebugger)
	}
	return seen
}

// withoutProcess drops what a debugger read through the first process, as that is not its target's.
func (s observation) withoutProcess(why error) observation {
	s.env, s.envErr, s.processErr = nil, why, why
	return s
}

func environOf(viaDebugger bool) string {
	if viaDebugger {
		return targetEnviron
	}
	return ownEnviron
}

func pathOf(v value, viaDebugger bool) string {
	switch {
	case v.via == record.ViaEnv:
		return environOf(viaDebugger)
	case v.via == record.ViaVolume && viaDebugger:
		return podio.DebuggerPath(v.volume, v.file)
	case viaDebugger:
		return path.Join(targetRoot, v.target)
	}
	return v.target
}

func parseEnviron(file podio.File, viaDebugger bool) (map[string]string, error) {
	if file.Err != nil {
		return nil, errors.New("the environment is not readable in /proc: " + file.Err.Error())
	}
	env := map[string]string{}
	for entry := range strings.SplitSeq(strings.TrimSuffix(string(file.Content), "\x00"), "\x00") {
		name, text, ok := strings.Cut(entry, "=")
		if !ok && viaDebugger { // Programs such as nginx and PostgreSQL keep their process title there.
			return nil, errOverwritten
		}
		if _, seen := env[name]; ok && !seen {
			env[name] = text
		}
	}
	return env, nil
}
