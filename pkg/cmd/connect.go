package cmd

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"strconv"
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
)

// From level 7 on, client-go logs headers and then bodies.
const maxVerbosity = 6

// connect prepares the connection that kubectl's flags describe. It sends no request.
func (a *app) connect() (*kube.Cluster, error) {
	loader := a.kubeFlags.ToRawKubeConfigLoader()
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured; set KUBECONFIG, or pass --kubeconfig")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w; check it with 'kubectl config get-contexts'", err)
	}
	kubeconfig, err := loader.RawConfig()
	if err != nil {
		return nil, fmt.Errorf("cannot read the kubeconfig: %w", err)
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, fmt.Errorf("cannot tell the namespace from the kubeconfig: %w", err)
	}
	config.UserAgent = "kubectl-kz/" + version
	config.DisableCompression = config.DisableCompression || *a.kubeFlags.DisableCompression
	config.WarningHandler = &serverWarnings{warn: a.log.Warning}
	cluster, err := kube.Connect(config, cmp.Or(*a.kubeFlags.Context, kubeconfig.CurrentContext), namespace)
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	return cluster, nil
}

// serverWarnings shows each of the server's warnings once.
type serverWarnings struct {
	warn func(message string)
	seen sync.Map
}

func (w *serverWarnings) HandleWarningHeader(_ int, _, message string) {
	if _, seen := w.seen.LoadOrStore(message, true); !seen && message != "" {
		w.warn(message)
	}
}

// configureLogging silences client-go unless -v asks for its log, which then passes the redactor like all output.
func (a *app) configureLogging() {
	if a.verbosity <= 0 {
		klog.SetLogger(logr.Discard())
		return
	}
	flags := flag.NewFlagSet("klog", flag.ContinueOnError)
	klog.InitFlags(flags)
	_ = flags.Set("v", strconv.Itoa(min(a.verbosity, maxVerbosity))) // Any number is valid.
	klog.SetLogger(textlogger.NewLogger(textlogger.NewConfig(textlogger.Verbosity(min(a.verbosity, maxVerbosity)), textlogger.Output(a.log))))
}
