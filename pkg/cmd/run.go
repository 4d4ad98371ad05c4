package cmd

import (
	"bufio"
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/change"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/journal"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/printer"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// writeFlags are those of every command that writes to the cluster.
type writeFlags struct {
	format string
	yes    bool
}

func (w *writeFlags) add(cmd *cobra.Command, options *journal.Options) {
	addOutputFlag(cmd, &w.format, "json")
	flags := cmd.Flags()
	flags.BoolVarP(&w.yes, "yes", "y", false, "Do not ask for confirmation on a terminal")
	flags.StringVar(&options.File, "record", "", "Write the record to this file, not under $XDG_STATE_HOME/kubectl-kz")
	addSignKeyFlag(flags, options)
	flags.StringVarP(&options.Message, "message", "m", "", "Why this change is made, for the record")
	flags.StringVar(&options.Approver, "approver", "", "Who approved it, for the record. Nothing verifies this")
}

// readEnv returns the environment of a command that only reads, and whose result speaks for itself.
func (a *app) readEnv() change.Env {
	return change.Env{
		Connect: a.connect, PinnedNamespace: *a.kubeFlags.Namespace, Secrets: a.secrets, Version: version,
		Observer: printer.NewQuietProgress(a.log),
	}
}

// writeEnv returns the environment of a command that writes: it shows each stage, and asks on a terminal.
func (a *app) writeEnv(flags writeFlags) change.Env {
	env := a.readEnv()
	if a.canAsk() {
		env.Confirm = a.confirm
	}
	env.Observer, env.Confirmed = printer.NewProgress(a.log, a.planStream(flags)), flags.yes
	return env
}

func (a *app) canAsk() bool {
	return printers.IsTerminal(a.streams.In) && printers.IsTerminal(a.streams.ErrOut)
}

// planStream returns where the diff of a run goes. Whoever is asked must see it, wherever stdout goes.
func (a *app) planStream(flags writeFlags) *printer.Printer {
	if flags.format != "" || a.canAsk() && !flags.yes && !printers.IsTerminal(a.streams.Out) {
		return a.log
	}
	return a.out
}

// summaryStream returns where the end of a run is summed up: a format takes stdout for itself.
func (a *app) summaryStream(format string) *printer.Printer {
	if format != "" {
		return a.log
	}
	return a.out
}

func (a *app) confirm(ctx context.Context, rec *record.Record) (bool, error) {
	a.log.Question(rec)
	return a.readAnswer(ctx)
}

func (a *app) readAnswer(ctx context.Context) (yes bool, err error) {
	answers := make(chan string, 1)
	go func() {
		// An error leaves the answer short, which is a no.
		answer, _ := bufio.NewReader(io.LimitReader(a.streams.In, 64)).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes", nil
	case <-ctx.Done():
		a.log.Linef("")
		return false, ctx.Err()
	}
}

// conclude prints how a run ended: why it failed, if it did, and then the summary or the record.
func (a *app) conclude(flags writeFlags, report *change.Report, err error) error {
	if report == nil {
		return err
	}
	if err != nil {
		a.log.Error(err)
		err = &reportedError{err}
	}
	if a.summaryStream(flags.format).Summary(report.Record, report.File); flags.format != "" {
		a.out.JSON(report.Record)
	}
	return err
}
