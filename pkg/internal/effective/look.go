package effective

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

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
	errGone        = errors.New("the Pod went away during the check")
	errNotRunning  = errors.New("the container is not running")
	errRestarted   = errors.New("the container stopped during the check")
	errSharedPIDs  = errors.New("the Pod shares its processes, so a debug container cannot tell which is this container's")
	errOverwritten = errors.New("the container's first process has overwritten its environment")
	errOutOfReach  = errors.New("the debug container cannot reach the file")
)

// sight is what was seen in a container.
type sight struct {
	// err says why nothing was.
	err    error
	env    map[string]string
	envErr error
	files  map[slot]podio.File
	// indirect is true for a view from a debugger.
	indirect bool
}

// of returns what a slot holds, or why that was not seen.
func (s sight) of(at slot) (content, error) {
	if s.err != nil {
		return content{}, s.err
	}
	if at.via == record.ViaEnv {
		text, set := s.env[at.target]
		return content{text, set}, s.envErr
	}
	switch file := s.files[at]; {
	case !errors.Is(file.Err, fs.ErrNotExist):
		return content{string(file.Content), true}, file.Err
	case s.indirect && at.via == record.ViaSubPath: // An absolute link on the way leads into the debugger's own files.
		return content{}, errOutOfReach
	}
	return content{}, nil
}

// look reads a container's values by the best way in that there is.
func (c *checker) look(ctx context.Context, s *subject) sight {
	values := slices.DeleteFunc(slices.Clone(s.values), func(v value) bool { return v.unknowable() != "" })
	if len(values) == 0 {
		return sight{}
	}
	if s.status.State.Running == nil {
		return sight{err: errNotRunning}
	}
	target := podio.Container{Pod: s.pod, Name: s.status.Name}
	seen := c.read(ctx, target, values, false)
	if seen.err != nil && !isLasting(seen.err) {
		target.Pod = podio.Refresh(ctx, c.cluster, s.pod)
		switch {
		case target.Pod == nil:
			return sight{err: errGone}
		case target.Status().State.Running == nil || target.Status().ContainerID != s.status.ContainerID:
			return sight{err: errRestarted}
		}
		seen = c.read(ctx, target, values, false)
	}
	if errors.Is(seen.err, podio.ErrNoCat) && c.DebugImage != "" {
		return c.lookFromDebugger(ctx, target, values)
	}
	return seen
}

// hasEnded reports whether there is no longer a running container to speak of.
func hasEnded(err error) bool {
	return errors.Is(err, errGone) || errors.Is(err, errNotRunning) || errors.Is(err, errRestarted)
}

func isLasting(err error) bool {
	lasting := []error{podio.ErrNoCat, podio.ErrExecForbidden, podio.ErrHung, podio.ErrTooLarge}
	return slices.ContainsFunc(lasting, func(cause error) bool { return errors.Is(err, cause) })
}

func (c *checker) lookFromDebugger(ctx context.Context, target podio.Container, values []value) sight {
	spec := target.Pod.Spec
	shared := spec.HostPID || spec.ShareProcessNamespace != nil && *spec.ShareProcessNamespace
	unreached := map[slot]podio.File{}
	if shared {
		values = slices.DeleteFunc(values, func(v value) bool {
			unreached[v.slot] = podio.File{Err: errSharedPIDs}
			return v.via != record.ViaVolume
		})
	}
	if len(values) == 0 {
		return sight{err: errSharedPIDs}
	}
	debugger, err := podio.Debugger(ctx, c.cluster, target, c.DebugImage)
	if err != nil {
		return sight{err: err}
	}
	seen := c.read(ctx, debugger, values, true)
	if shared && seen.err == nil {
		seen.envErr = errSharedPIDs
		for at, file := range unreached {
			if at.via == record.ViaSubPath {
				seen.files[at] = file
			}
		}
	}
	return seen
}

// read reads all the values with one exec.
func (c *checker) read(ctx context.Context, in podio.Container, values []value, indirect bool) sight {
	var paths []string
	limit := spareBytes
	for _, v := range values {
		paths, limit = append(paths, pathOf(v, indirect)), limit+len(v.want.text)
	}
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	files, err := podio.ReadFiles(ctx, c.cluster, in, paths, limit)
	if err != nil {
		return sight{err: err}
	}
	seen := sight{files: map[slot]podio.File{}, indirect: indirect}
	for _, v := range values {
		i, _ := slices.BinarySearch(paths, pathOf(v, indirect))
		if v.via != record.ViaEnv {
			seen.files[v.slot] = files[i]
		} else if seen.env == nil && seen.envErr == nil {
			seen.env, seen.envErr = parseEnviron(files[i], indirect)
		}
	}
	return seen
}

func pathOf(v value, indirect bool) string {
	switch {
	case v.via == record.ViaEnv && indirect:
		return targetEnviron
	case v.via == record.ViaEnv:
		return ownEnviron
	case v.via == record.ViaVolume && indirect:
		return podio.DebuggerPath(v.volume, v.file)
	case indirect:
		return path.Join(targetRoot, v.target)
	}
	return v.target
}

func parseEnviron(file podio.File, indirect bool) (map[string]string, error) {
	if file.Err != nil {
		return nil, errors.New("the environment is not readable in /proc: " + file.Err.Error())
	}
	env := map[string]string{}
	for entry := range strings.SplitSeq(strings.TrimSuffix(string(file.Content), "\x00"), "\x00") {
		name, text, ok := strings.Cut(entry, "=")
		if !ok && indirect { // Programs such as nginx and PostgreSQL keep their process title there.
			return nil, errOverwritten
		}
		if _, seen := env[name]; ok && !seen {
			env[name] = text
		}
	}
	return env, nil
}
