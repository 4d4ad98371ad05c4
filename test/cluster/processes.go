package cluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-kz/kubectl-kz/test/cluster/node"
)

const (
	apiServer = "kube-apiserver"
	// nodeArgument asks a program that started a cluster to be its node.
	nodeArgument = "serve-test-node"
)

func (c *Cluster) startEtcd() error {
	clients, peers := "http://"+c.address(etcdPort), "http://"+c.address(peerPort)
	return c.launchTool("etcd", "--data-dir=etcd", "--unsafe-no-fsync", "--log-level=error", "--quota-backend-bytes=4000000000",
		"--listen-client-urls="+clients, "--advertise-client-urls="+clients,
		"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers, "--initial-cluster=default="+peers)
}

func (c *Cluster) startAPIServer() error {
	return c.launchTool(apiServer, "--etcd-servers=http://"+c.address(etcdPort),
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+strconv.Itoa(apiPort+c.ID),
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/16",
		"--enable-aggregator-routing", // or it would dial cluster IPs, which lie outside loopback
		"--authorization-mode=RBAC", "--token-auth-file=tokens.csv", "--client-ca-file=ca.crt",
		"--tls-cert-file=admin.crt", "--tls-private-key-file=admin.key",
		"--kubelet-preferred-address-types=InternalIP", "--kubelet-certificate-authority=ca.crt",
		"--kubelet-client-certificate=admin.crt", "--kubelet-client-key=admin.key",
		"--service-account-issuer=https://127.0.0.1",
		"--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key",
		"--audit-policy-file=audit-policy.yaml", "--audit-log-path="+c.AuditLog(), "--audit-log-maxsize=1000")
}

func (c *Cluster) startControllers() error {
	return c.launchTool("kube-controller-manager", "--kubeconfig=controller-manager.kubeconfig",
		"--leader-elect=false", "--secure-port=0", "--kube-api-qps=200", "--kube-api-burst=400", "--root-ca-file=ca.crt",
		"--flex-volume-plugin-dir="+c.path("volume-plugins"),
		"--node-monitor-grace-period=1h") // a busy machine must not cost the only node its Pods
}

func (c *Cluster) startScheduler() error {
	return c.launchTool("kube-scheduler", "--kubeconfig=scheduler.kubeconfig", "--leader-elect=false", "--secure-port=0")
}

// startNode runs this program again as the node, as root of a user namespace unless it is root already.
func (c *Cluster) startNode(tools nodeTools) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	var attributes syscall.SysProcAttr
	if os.Getuid() != 0 {
		attributes.Cloneflags = syscall.CLONE_NEWUSER
		attributes.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	return c.launch("node", attributes, self, nodeArgument, c.path("node"), tools.bubblewrap, tools.busybox)
}

// ServeNodeIfAsked never returns in the process that Start made to be the node, and does nothing in any other.
func ServeNodeIfAsked() {
	if len(os.Args) == 5 && os.Args[1] == nodeArgument {
		log.Fatal(serveNode(node.Config{Dir: os.Args[2], Bubblewrap: os.Args[3], Busybox: os.Args[4]}))
	}
}

// serveNode finds its credentials in the working directory.
func serveNode(config node.Config) (err error) {
	if config.API, err = clientcmd.BuildConfigFromFlags("", "node.kubeconfig"); err != nil {
		return err
	}
	certificate, err := tls.LoadX509KeyPair("admin.crt", "admin.key")
	if err != nil {
		return err
	}
	authority, err := os.ReadFile("ca.crt")
	if err != nil {
		return err
	}
	config.TLS = &tls.Config{
		Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12,
		ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool(),
	}
	config.TLS.ClientCAs.AppendCertsFromPEM(authority)
	return node.Run(context.Background(), config)
}

type process struct {
	*os.Process
	done chan struct{}
}

func (c *Cluster) launchTool(name string, args ...string) error {
	return c.launch(name, syscall.SysProcAttr{}, filepath.Join(c.Bin(), name), args...)
}

func (c *Cluster) launch(name string, attributes syscall.SysProcAttr, program string, args ...string) error {
	output, err := os.OpenFile(c.path("log", name), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer output.Close()
	// Out of reach of the terminal's Ctrl-C, yet gone with this process however it ends.
	attributes.Setpgid, attributes.Pdeathsig = true, syscall.SIGKILL
	cmd := exec.CommandContext(context.Background(), program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = c.path(), output, output, &attributes
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("starting %s: %w", name, err)
	}
	started := &process{Process: cmd.Process, done: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // its log says why
		close(started.done)
	}()
	c.processes[name] = started
	return nil
}

func (p *process) kill() {
	_ = p.Kill() // fails if it has ended
	<-p.done
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func lastLine(path string) string {
	content, _ := os.ReadFile(path) // no log, no line
	text := strings.TrimSpace(string(content))
	return text[strings.LastIndex(text, "\n")+1:]
}
