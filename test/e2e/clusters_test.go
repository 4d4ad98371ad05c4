package e2e

import (
	"errors"
	"fmt"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

// addContexts gives a scenario the contexts first, second and closed. Each has a cluster and a user of the same name.
func addContexts(t *testing.T, env *testscript.Env, second *harness.Harness) error {
	t.Helper()
	workspace, err := second.NewWorkspace(t.Context(), "second", t.TempDir())
	if err != nil {
		return err
	}
	config, firstErr := clientcmd.LoadFromFile(env.Getenv("KUBECONFIG"))
	other, secondErr := clientcmd.LoadFromFile(workspace.Kubeconfig)
	port, portErr := closedPort(env)
	if err := errors.Join(firstErr, secondErr, portErr); err != nil {
		return err
	}
	add := func(name string, from *api.Config) {
		current := from.Contexts[from.CurrentContext]
		config.Clusters[name], config.AuthInfos[name] = from.Clusters[current.Cluster].DeepCopy(), from.AuthInfos[current.AuthInfo]
		config.Contexts[name] = &api.Context{Cluster: name, AuthInfo: name, Namespace: current.Namespace}
	}
	add("first", config)
	add("second", other)
	add("closed", config)
	config.Clusters["closed"].Server = fmt.Sprintf("https://127.0.0.1:%d", port)
	return clientcmd.WriteToFile(*config, env.Getenv("KUBECONFIG"))
}

// closedPort holds a port on loopback without listening on it, so that it refuses connections and nobody else takes it.
func closedPort(env *testscript.Env) (int, error) {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	env.Defer(func() { _ = syscall.Close(socket) })
	if err := syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		return 0, err
	}
	address, err := syscall.Getsockname(socket)
	if err != nil {
		return 0, err
	}
	return address.(*syscall.SockaddrInet4).Port, nil
}
