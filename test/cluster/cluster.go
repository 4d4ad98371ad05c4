// Package cluster runs the Kubernetes cluster that the tests use: the real etcd, API server,
// controller manager and scheduler as processes on loopback, and the small node of package node.
// It needs Linux, and neither root nor a container engine.
//
// A program that calls Start must call ServeNodeIfAsked first thing in main or TestMain.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-kz/kubectl-kz/test/cluster/node"
)

const (
	startLimit   = 4 * time.Minute
	farRoundTrip = 20 * time.Millisecond
)

// Cluster is a running cluster. Its processes end with Stop, or with the process that started it.
type Cluster struct {
	Config

	lock      *os.File
	far       net.Listener
	client    kubernetes.Interface
	processes map[string]*process
}

// Start installs the programs that are missing, and returns when the cluster can run a Pod.
func Start(ctx context.Context, config Config) (*Cluster, error) {
	tools, err := config.install(ctx)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Config: config, processes: map[string]*process{}}
	if err := c.claimID(); err != nil {
		return nil, fmt.Errorf("test cluster %d: %w", c.ID, err)
	}
	if err := c.start(ctx, tools); err != nil {
		c.Stop()
		return nil, fmt.Errorf("test cluster %d: %w; the logs are in %s", c.ID, err, c.path("log"))
	}
	return c, nil
}

func (c *Cluster) claimID() (err error) {
	if c.ID != 0 {
		c.lock, err = c.Config.lock()
		return err
	}
	// From the top, away from the numbers that people choose.
	for c.ID = highestID; ; c.ID-- {
		if c.lock, err = c.Config.lock(); !errors.Is(err, errRunning) || c.ID == 1 {
			return err
		}
	}
}

func (c *Cluster) start(ctx context.Context, tools nodeTools) error {
	if err := os.RemoveAll(c.path()); err != nil {
		return err
	}
	if err := os.MkdirAll(c.path("log"), 0o700); err != nil {
		return err
	}
	if err := errors.Join(c.write("pid", strconv.Itoa(os.Getpid())), c.writeCredentials()); err != nil {
		return err
	}
	api, err := clientcmd.BuildConfigFromFlags("", c.path("node.kubeconfig"))
	if err != nil {
		return err
	}
	api.QPS = -1
	if c.client, err = kubernetes.NewForConfig(api); err != nil {
		return err
	}
	if c.far, err = relay(ctx, c.address(farPort), c.address(apiPort), farRoundTrip); err != nil {
		return err
	}
	if err := errors.Join(c.startEtcd(), c.startAPIServer()); err != nil {
		return err
	}
	if err := c.await(ctx, c.apiServerReady); err != nil {
		return err
	}
	if err := errors.Join(c.startControllers(), c.startScheduler(), c.startNode(tools)); err != nil {
		return err
	}
	if err := c.await(ctx, c.takesPods); err != nil {
		return err
	}
	return c.write("ready", "")
}

// Stop ends every process of the cluster. Its logs stay until the ID is used again.
func (c *Cluster) Stop() {
	_ = os.Remove(c.path("ready"))
	for _, process := range c.processes {
		process.kill()
	}
	if c.far != nil {
		_ = c.far.Close()
	}
	for _, large := range []string{"etcd", "node"} {
		_ = os.RemoveAll(c.path(large)) // the next start tries again
	}
	_ = c.lock.Close()
}

// RestartAPIServer kills the API server, and returns when a new one serves. Pods keep running.
func (c *Cluster) RestartAPIServer(ctx context.Context) error {
	c.processes[apiServer].kill()
	if err := c.startAPIServer(); err != nil {
		return err
	}
	return c.await(ctx, c.apiServerReady)
}

// Wait returns nil when ctx ends, or an error as soon as one of the cluster's processes does.
func (c *Cluster) Wait(ctx context.Context) error {
	ended := make(chan string, len(c.processes))
	for name, process := range c.processes {
		go func() {
			<-process.done
			ended <- name
		}()
	}
	select {
	case <-ctx.Done():
		return nil
	case name := <-ended:
		return fmt.Errorf("%s ended; its log is %s", name, c.path("log", name))
	}
}

// AwaitReady waits for a cluster that another process runs, or is about to.
func (c Config) AwaitReady(ctx context.Context) error {
	err := poll(ctx, func() (bool, error) {
		_, err := os.Stat(c.path("ready"))
		return err == nil && c.owner() != 0, nil
	})
	if err != nil {
		return fmt.Errorf("test cluster %d is not running; start it with `make cluster`: %w", c.ID, err)
	}
	return nil
}

// StopRunning stops a cluster that another process runs, if there is one.
func (c Config) StopRunning(ctx context.Context) error {
	owner := c.owner()
	if owner == 0 {
		return nil
	}
	if err := syscall.Kill(owner, syscall.SIGTERM); err != nil {
		return err
	}
	return poll(ctx, func() (bool, error) { return c.owner() == 0, nil })
}

func (c *Cluster) apiServerReady(ctx context.Context) bool {
	return c.client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error() == nil
}

func (c *Cluster) takesPods(ctx context.Context) bool {
	api := c.client.CoreV1()
	if _, err := api.ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{}); err != nil {
		return false
	}
	registered, err := api.Nodes().Get(ctx, node.Name, metav1.GetOptions{})
	return err == nil && !slices.ContainsFunc(registered.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Key == corev1.TaintNodeNotReady
	})
}

// await polls until ready holds, and gives up at once if a process has ended.
func (c *Cluster) await(ctx context.Context, ready func(context.Context) bool) error {
	return poll(ctx, func() (bool, error) {
		for name, process := range c.processes {
			if process.ended() {
				return false, fmt.Errorf("%s ended: %s", name, lastLine(c.path("log", name)))
			}
		}
		return ready(ctx), nil
	})
}

func poll(ctx context.Context, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(200 * time.Millisecond):
		}
	}
}

func (c Config) write(name, content string) error {
	return os.WriteFile(c.path(name), []byte(content), 0o600)
}
