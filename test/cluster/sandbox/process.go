package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Runtime starts containers.
type Runtime struct {
	bubblewrap, busybox string

	mu    sync.Mutex
	users map[User]*os.File
}

// NewRuntime takes the paths of bwrap and busybox.
func NewRuntime(bubblewrap, busybox string) *Runtime {
	return &Runtime{bubblewrap: bubblewrap, busybox: busybox, users: map[User]*os.File{}}
}

// Mount shows a file or directory of the host inside a container.
type Mount struct {
	Source, Target string
	ReadOnly       bool
}

// Spec describes a container. Its root is an empty tmpfs with /proc, /dev and Mounts.
type Spec struct {
	Command, Env  []string
	Dir, Hostname string
	Folders       []string // made empty, beside /tmp and Dir
	Mounts        []Mount
	ReadOnlyRoot  bool
	KeepStdinOpen bool
	User          User
	MayTrace      bool // has CAP_SYS_PTRACE over other users' processes
	Network       *Network
	PIDsOf        *Process // whose PID namespace to join; nil makes the command PID 1 of a new one
	Output        io.Writer
}

// Process is a container's first process.
type Process struct {
	spec     Spec
	pid      int
	first    *os.Process
	done     chan struct{}
	exitCode int
}

// The descriptors that bubblewrap inherits.
const (
	infoFD  = "3"
	setUpFD = "4"
	userFD  = "5"
	pidsFD  = "6"
)

// Start returns once the container's mounts are in place. The container dies with the caller.
func (r *Runtime) Start(spec Spec) (*Process, error) {
	slices.SortStableFunc(spec.Mounts, func(a, b Mount) int { return strings.Compare(a.Target, b.Target) })
	if err := spec.findProgram(spec.Command[0], spec.hostPath); err != nil {
		return nil, err
	}
	users, err := r.userNamespace(spec.User)
	if err != nil {
		return nil, err
	}
	// bubblewrap writes the process's ID to this socket, and closes it just before the command runs.
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer ours.Close()
	defer theirs.Close()

	cmd := exec.CommandContext(context.Background(), r.bubblewrap, spec.arguments()...)
	cmd.Env = []string{}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = spec.Output, spec.Output, time.Second
	cmd.ExtraFiles = []*os.File{theirs, theirs, users}
	if spec.PIDsOf != nil {
		pids, err := os.Open(fmt.Sprintf("/proc/%d/ns/pid", spec.PIDsOf.pid))
		if err != nil {
			return nil, err
		}
		defer pids.Close()
		cmd.ExtraFiles = append(cmd.ExtraFiles, pids)
	}
	if spec.KeepStdinOpen {
		if _, err := cmd.StdinPipe(); err != nil {
			return nil, err
		}
	}
	process := &Process{spec: spec, done: make(chan struct{})}
	if err := process.launch(cmd); err != nil {
		return nil, err
	}
	_ = theirs.Close()
	return process, process.awaitSetUp(ours)
}

// launch starts cmd from a thread that lives as long as it does: --die-with-parent follows the thread.
func (p *Process) launch(cmd *exec.Cmd) error {
	started := make(chan error, 2)
	go func() {
		started <- p.spec.Network.inside(func() error {
			if err := cmd.Start(); err != nil {
				return err
			}
			started <- nil
			_ = cmd.Wait() // the exit code says it all
			p.exitCode = ExitCode(cmd.ProcessState)
			close(p.done)
			return nil
		})
	}()
	return <-started
}

func (p *Process) awaitSetUp(socket *os.File) error {
	var info struct {
		PID int `json:"child-pid"`
	}
	if err := json.NewDecoder(socket).Decode(&info); err != nil {
		<-p.done
		return fmt.Errorf("bubblewrap exited with code %d", p.exitCode)
	}
	p.pid = info.PID
	p.first, _ = os.FindProcess(info.PID) // never fails on Linux; the handle outlasts a reused ID
	// Either fails only if the set-up did, and then the process's exit reports it.
	_, _ = socket.Write([]byte{0})
	_, _ = io.Copy(io.Discard, socket)
	return nil
}

// Done is closed when the container has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// ExitCode is valid after Done.
func (p *Process) ExitCode() int { return p.exitCode }

// Signal reaches the first process. As PID 1, it ignores a SIGTERM that it has no handler for.
func (p *Process) Signal(signal syscall.Signal) { _ = p.first.Signal(signal) }

func (s Spec) arguments() []string {
	args := []string{
		"--die-with-parent", "--new-session", "--info-fd", infoFD, "--block-fd", setUpFD,
		"--unshare-ipc", "--unshare-uts", "--hostname", s.Hostname, "--cap-drop", "ALL",
		"--proc", "/proc", "--dev", "/dev", "--dir", "/tmp", "--dir", s.Dir, "--chdir", s.Dir,
	}
	for _, folder := range s.Folders {
		args = append(args, "--dir", folder)
	}
	if s.MayTrace {
		args = append(args, "--cap-add", "CAP_SYS_PTRACE")
	} else {
		args = append(args, "--userns2", userFD)
	}
	if s.PIDsOf != nil {
		args = append(args, "--pidns", pidsFD)
	} else {
		args = append(args, "--unshare-pid", "--as-pid-1")
	}
	var readOnly []string // last, so that one mount may lie inside another
	for _, mount := range s.Mounts {
		args = append(args, "--bind", mount.Source, mount.Target)
		if mount.ReadOnly {
			readOnly = append(readOnly, "--remount-ro", mount.Target)
		}
	}
	if s.ReadOnlyRoot {
		readOnly = append(readOnly, "--remount-ro", "/")
	}
	for _, variable := range s.Env {
		name, value, _ := strings.Cut(variable, "=")
		args = append(args, "--setenv", name, value)
	}
	return slices.Concat(args, readOnly, []string{"--"}, s.Command)
}

// Exec runs a command in the container, with the environment that the container started with.
func (p *Process) Exec(ctx context.Context, command []string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	root := fmt.Sprintf("/proc/%d/root", p.pid)
	if err := p.spec.findProgram(command[0], func(path string) string { return root + path }); err != nil {
		return 0, err
	}
	args := []string{"--target", strconv.Itoa(p.pid), "--mount", "--pid", "--net", "--uts", "--ipc", "--root", "--wd=" + root + p.spec.Dir}
	if !p.spec.MayTrace {
		args = append(args, "--user", "--preserve-credentials")
	}
	cmd := exec.CommandContext(ctx, "nsenter", slices.Concat(args, []string{"--"}, command)...)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = p.spec.Env, stdout, stderr, 2*time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if stdin != nil {
		// Through a pipe, because Wait would wait for a reader to end.
		pipe, err := cmd.StdinPipe()
		if err != nil {
			return 0, err
		}
		go func() {
			_, _ = io.Copy(pipe, stdin)
			_ = pipe.Close()
		}()
	}
	if err := cmd.Run(); cmd.ProcessState == nil {
		return 0, err
	}
	return ExitCode(cmd.ProcessState), nil
}

// ExitCode is the code that a shell would report: for a signal, 128 plus its number.
func ExitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

func socketPair() (a, b *os.File, err error) {
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket"), nil
}
