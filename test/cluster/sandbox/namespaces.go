// Package sandbox runs a container as a plain process under bubblewrap.
//
// Its caller must be root, if only in a user namespace of its own. Nothing here changes the host's
// mounts or network: every namespace is held by a file descriptor or a process, and goes with it.
package sandbox

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// Network is a network namespace that holds only lo.
type Network struct{ ns *os.File }

// NewNetwork makes a Pod's network.
func NewNetwork() (*Network, error) {
	network := &Network{}
	err := onSpareThread(func() (err error) {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return err
		}
		if err := raiseLoopback(); err != nil {
			return err
		}
		// As under containerd, any user may listen on port 80. The setting is the new namespace's own.
		if err := os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0o600); err != nil {
			return err
		}
		network.ns, err = os.Open("/proc/thread-self/ns/net")
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("making a network namespace: %w", err)
	}
	return network, nil
}

// Dial connects to a TCP address inside the network.
func (n *Network) Dial(ctx context.Context, address string) (conn net.Conn, err error) {
	err = n.inside(func() (err error) {
		conn, err = (&net.Dialer{}).DialContext(ctx, "tcp4", address)
		return err
	})
	return conn, err
}

// Close releases the namespace, which ends with its last process.
func (n *Network) Close() { _ = n.ns.Close() }

func (n *Network) inside(work func() error) error {
	return onSpareThread(func() error {
		if err := unix.Setns(int(n.ns.Fd()), unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("entering the Pod's network: %w", err)
		}
		return work()
	})
}

// onSpareThread runs work on a thread that is discarded afterwards, so that it may change namespaces.
func onSpareThread(work func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		done <- work()
	}()
	return <-done
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// User is the identity that a container's processes have.
type User struct{ UID, GID int }

// userNamespace returns the namespace in which the caller appears as user. Containers of one user
// share it, so they may read each other's /proc entries and those of other users may not.
func (r *Runtime) userNamespace(user User) (*os.File, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if ns, ok := r.users[user]; ok {
		return ns, nil
	}
	holder := exec.CommandContext(context.Background(), r.busybox, "sleep", "60")
	holder.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: user.UID, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: user.GID, HostID: os.Getgid(), Size: 1}},
	}
	if err := holder.Start(); err != nil {
		return nil, fmt.Errorf("making a user namespace: %w", err)
	}
	defer func() {
		_ = holder.Process.Kill()
		_ = holder.Wait()
	}()
	ns, err := os.Open(fmt.Sprintf("/proc/%d/ns/user", holder.Process.Pid))
	if err != nil {
		return nil, err
	}
	r.users[user] = ns
	return ns, nil
}
