package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/kubectl-kz/kubectl-kz/test/tools"
)

const (
	// condaVersion comes from conda-forge. sourceVersion is that of kz's libraries, and is always built.
	condaVersion, sourceVersion = "1.34.3", "1.37.2"
	kustomizeVersion            = "5.8.1"
	highestID                   = 250
)

// Config names one of several clusters that can run on a machine at once.
type Config struct {
	ID      int    // 1 to 250; for Start, 0 takes a free one
	Version string // of Kubernetes
	Cache   string // holds the programs, and the files of each cluster
}

// ConfigFromEnv reads CLUSTER_ID, K8S_VERSION and CLUSTER_CACHE.
func ConfigFromEnv() (Config, error) {
	defaultVersion := condaVersion
	if tools.CondaClient() == "" {
		defaultVersion = sourceVersion
	}
	config := Config{
		Version: cmp.Or(os.Getenv("K8S_VERSION"), defaultVersion),
		Cache:   tools.Cache(),
	}
	if text := os.Getenv("CLUSTER_ID"); text != "" {
		var err error
		if config.ID, err = strconv.Atoi(text); err != nil || config.ID < 1 || config.ID > highestID {
			return Config{}, fmt.Errorf("CLUSTER_ID is %q; give a number from 1 to %d", text, highestID)
		}
	}
	return config, nil
}

// Kubeconfig has the contexts kz-test and kz-test-far, which is a 20 ms round trip away.
// ca.crt, admin.crt and admin.key lie beside it.
func (c Config) Kubeconfig() string { return c.path("kubeconfig") }

// AuditLog lists every request but those of the cluster's own parts.
func (c Config) AuditLog() string { return c.path("log", "audit") }

// Bin holds kubectl, kustomize and the control plane's programs.
func (c Config) Bin() string { return filepath.Join(c.Cache, "control-plane-"+c.Version, "bin") }

func (c Config) path(parts ...string) string {
	return filepath.Join(c.Cache, "state-"+strconv.Itoa(c.ID), filepath.Join(parts...))
}

// The ports of a cluster are these plus its ID.
const (
	apiPort  = 16400
	farPort  = 17400
	etcdPort = 18400
	peerPort = 19400
)

func (c Config) address(basePort int) string { return "127.0.0.1:" + strconv.Itoa(basePort+c.ID) }

var errRunning = errors.New("it is running already")

// lock claims the cluster's ID until the file is closed or the process ends.
func (c Config) lock() (*os.File, error) {
	file, err := tools.Lock(c.path()+".lock", syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, errRunning
	}
	return file, err
}

// owner returns the process that runs the cluster, or 0 if none does.
func (c Config) owner() int {
	text, _ := os.ReadFile(c.path("pid")) // absent before the first start
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	// A process that died leaves its ID behind for another to take, so ask whether this one has the lock open.
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	lock, _ := os.Stat(c.path() + ".lock")
	for _, descriptor := range descriptors {
		if open, err := os.Stat(descriptor); err == nil && os.SameFile(open, lock) {
			return pid
		}
	}
	return 0
}
