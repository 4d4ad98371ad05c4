package cmd

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/change"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/printer"
)

func addAllContextsFlag(cmd *cobra.Command, all *bool) {
	cmd.Flags().BoolVar(all, "all-contexts", false, "Run on each context that kz.yaml lists")
}

func (a *app) shipAll(cmd *cobra.Command, options change.ShipOptions, write writeFlags) error {
	f, err := a.openFleet(cmd, options.Target, func(own *app) change.Env { return own.writeEnv(write) })
	if err != nil {
		return err
	}
	err = f.clusters.Ship(cmd.Context(), options, func(ctx context.Context) (bool, error) {
		f.printRecords(a.planStream(write), (*printer.Printer).Plan)
		if options.DryRun {
			return true, nil
		}
		if a.planStream(write).Linef(""); write.yes || !a.canAsk() {
			return true, nil
		}
		a.log.ClustersQuestion(f.rows())
		return a.readAnswer(ctx)
	})
	f.printRecords(f.summaryStream(write.format), (*printer.Printer).Cleanup)
	return f.conclude(write.format, f.summaryStream(write.format), f.printErrors(err))
}

func (a *app) diffAll(cmd *cobra.Command, options change.DiffOptions, format string) error {
	f, err := a.openFleet(cmd, options.Target, (*app).readEnv)
	if err != nil {
		return err
	}
	err = f.clusters.Diff(cmd.Context(), options)
	switch {
	case format == "json":
	case format == "markdown":
		a.out.DiffMarkdown(f.records()...)
	case a.externalDiff() == "":
		f.printRecords(a.out, (*printer.Printer).Diff)
	default:
		for _, c := range slices.DeleteFunc(slices.Clone(f.clusters), func(c *change.Cluster) bool { return len(c.Versions) == 0 }) {
			a.log.ClusterHeading(c.Context)
			own := &app{streams: a.streams, secrets: c.Env.Secrets, out: a.out.For("", c.Env.Secrets), log: a.log.For("", c.Env.Secrets)}
			if err := own.printDiff(cmd.Context(), &change.Difference{Record: c.Report.Record, Versions: c.Versions}, format); err != nil {
				return err
			}
		}
	}
	return f.conclude(format, a.log, f.printErrors(err))
}

func (a *app) verifyAll(cmd *cobra.Command, options change.VerifyOptions, format string) error {
	if format == "html" {
		return usageError(cmd, errors.New("a page shows one cluster; pass --record DIR, and give each record to 'kubectl kz show -o html'"))
	}
	f, err := a.openFleet(cmd, options.Target, func(own *app) change.Env { return own.verifyEnv(options) })
	if err != nil {
		return err
	}
	err = f.clusters.Verify(cmd.Context(), options)
	layers, problems := a.out.ByCluster(), a.log.ByCluster()
	for _, c := range f.clusters {
		own := &app{out: layers.Add(c.Context, c.Env.Secrets), log: problems.Add(c.Context, c.Env.Secrets)}
		unprinted := c.Err
		if c.Report != nil {
			unprinted = own.printVerify(printer.Evidence{Record: c.Report.Record, Signed: options.Record.SignKey != ""}, format, c.Err)
		}
		if unprinted != nil && !errors.As(unprinted, new(*reportedError)) {
			own.log.Error(unprinted)
		}
	}
	if format != "json" {
		layers.Flush()
	}
	problems.Flush()
	return f.conclude(format, f.summaryStream(format), f.asReported(err))
}
