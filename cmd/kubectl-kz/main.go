// Command kubectl-kz is the kubectl plugin that ships kustomize overlays and proves the result.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // OIDC sign-in

	_ "github.com/kubectl-kz/kubectl-kz/cmd/kubectl-kz/internal/pace" // A later first collection
	"github.com/kubectl-kz/kubectl-kz/pkg/cmd"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// The first signal lets kz close its record and release its lock. The second ends it at once.
	context.AfterFunc(ctx, stop)
	// With this, a write to a closed pipe is an error, and no longer kills a run that holds a lock.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	os.Exit(cmd.Run(ctx, os.Args[1:], genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
}
