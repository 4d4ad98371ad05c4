// Command testcluster runs the test cluster by hand, for `make cluster`, its siblings and `make demo`.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"github.com/kubectl-kz/kubectl-kz/test/cluster"
	"github.com/kubectl-kz/kubectl-kz/test/tools"
)

const usage = `usage: testcluster install|run|env|stop|with PROGRAM
  install  fetch or build all programs that the tests need
  run      serve in the foreground until stopped
  env      wait until it serves, and print the exports that lead to it
  stop     stop it
  with     start a cluster, run PROGRAM against it, and stop it
CLUSTER_ID (1-250) names one of several clusters; K8S_VERSION picks a release of Kubernetes`

func main() {
	cluster.ServeNodeIfAsked()
	if err := execute(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
}

func execute(args []string) error {
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer cancel()
	config, err := cluster.ConfigFromEnv()
	if err != nil {
		return err
	}
	if len(args) > 1 && args[0] == "with" {
		return with(ctx, config, args[1:])
	}
	config.ID = cmp.Or(config.ID, 1)
	switch strings.Join(args, " ") {
	case "install":
		if err := config.Install(ctx); err != nil {
			return err
		}
		return tools.InstallInputTools(ctx)
	case "run":
		return serve(ctx, config)
	case "env":
		if err := config.AwaitReady(ctx); err != nil {
			return err
		}
		_, err := fmt.Printf("export KUBECONFIG='%s' KZ_TEST_KUBECONFIG='%[1]s' KZ_AUDIT_LOG='%s' PATH='%s':\"$PATH\"\n",
			config.Kubeconfig(), config.AuditLog(), config.Bin())
		return err
	case "stop":
		return config.StopRunning(ctx)
	default:
		return errors.New(usage)
	}
}

func serve(ctx context.Context, config cluster.Config) error {
	running, err := cluster.Start(ctx, config)
	if err != nil {
		return err
	}
	defer running.Stop()
	fmt.Fprintf(os.Stderr, "Test cluster %d serves Kubernetes %s. In another shell: eval \"$(make -s cluster-env)\"\n", config.ID, config.Version)
	return running.Wait(ctx)
}

func with(ctx context.Context, config cluster.Config, program []string) error {
	fmt.Fprintln(os.Stderr, "Starting a test cluster.")
	running, err := cluster.Start(ctx, config)
	if err != nil {
		return err
	}
	defer running.Stop()
	cmd := exec.CommandContext(ctx, program[0], program[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), "KUBECONFIG="+running.Kubeconfig(), "KZ_TEST_KUBECONFIG="+running.Kubeconfig(),
		"KZ_AUDIT_LOG="+running.AuditLog(), "PATH="+running.Bin()+":"+os.Getenv("PATH"))
	return cmd.Run()
}
