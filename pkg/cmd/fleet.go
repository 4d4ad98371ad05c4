package cmd

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/change"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/journal"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/printer"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/redact"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// oneClusterFlags are those of kubectl that name a cluster, or hold its credentials.
var oneClusterFlags = []string{
	"context", "cluster", "server", "tls-server-name", "certificate-authority", "user", "token", "client-certificate", "client-key",
}

// fleet is the clusters of a command with --all-contexts.
type fleet struct {
	*app
	clusters change.Clusters
}

// openFleet gives each cluster an app of its own, from which envOf makes its environment. So they share no connection
// and no masking.
func (a *app) openFleet(cmd *cobra.Command, target change.Target, envOf func(*app) change.Env) (*fleet, error) {
	if i := slices.IndexFunc(oneClusterFlags, cmd.Flags().Changed); i >= 0 {
		return nil, usageError(cmd, fmt.Errorf("--%s is for one cluster; with --all-contexts, each context has its own in the kubeconfig", oneClusterFlags[i]))
	}
	clusters, err := change.FindClusters(target)
	if err != nil {
		return nil, err
	}
	width, seen := 0, &printer.SeenFindings{}
	for _, c := range clusters {
		width = max(width, len(c.Context))
	}
	for _, c := range clusters {
		own := &app{streams: a.streams, secrets: &redact.Redactor{}}
		if own.kubeFlags, err = kubeFlagsFor(c.Context, cmd.Flags()); err != nil {
			return nil, err
		}
		own.out, own.log = a.out.For("", own.secrets), a.log.For(fmt.Sprintf("%-*s | ", width, c.Context), own.secrets)
		c.Env = envOf(own)
		c.Env.Observer = clusterObserver{Observer: c.Env.Observer, seen: seen, log: a.log.For("", own.secrets)}
	}
	return &fleet{app: a, clusters: clusters}, nil
}

// kubeFlagsFor returns kubectl's flags as the user gave them, with another context.
func kubeFlagsFor(context string, given *pflag.FlagSet) (kubeFlags *genericclioptions.ConfigFlags, err error) {
	kubeFlags, own := genericclioptions.NewConfigFlags(true), pflag.NewFlagSet(context, pflag.ContinueOnError)
	kubeFlags.AddFlags(own)
	given.Visit(func(flag *pflag.Flag) {
		if own.Lookup(flag.Name) == nil {
			return
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			err = errors.Join(err, own.Set(flag.Name, value))
		}
	})
	*kubeFlags.Context = context
	return kubeFlags, err
}

// clusterObserver keeps a cluster from repeating what all of them would say.
type clusterObserver struct {
	journal.Observer
	seen *printer.SeenFindings
	log  *printer.Printer
}

func (o clusterObserver) Findings(findings []record.Finding) { o.seen.Print(o.log, findings) }

// Planned prints nothing: the plans are shown together, once all clusters are ready.
func (clusterObserver) Planned(*record.Record) {}

// printRecords prints something of each cluster's record. Equal texts are printed once.
func (f *fleet) printRecords(to *printer.Printer, show func(*printer.Printer, *record.Record)) {
	texts := to.ByCluster()
	for _, c := range f.clusters {
		if c.Report != nil {
			show(texts.Add(c.Context, c.Env.Secrets), c.Report.Record)
		}
	}
	texts.Flush()
}

// printErrors prints why each cluster failed. It returns the error that the command ends with.
func (f *fleet) printErrors(err error) error {
	texts := f.log.ByCluster()
	for _, c := range f.clusters {
		if c.Failed() {
			texts.Add(c.Context, c.Env.Secrets).Error(c.Err)
		}
	}
	texts.Flush()
	return f.asReported(err)
}

// asReported marks an error that is a cluster's own as printed. Only that cluster knows what to mask in it.
func (f *fleet) asReported(err error) error {
	if slices.ContainsFunc(f.clusters, (*change.Cluster).Failed) {
		return &reportedError{err}
	}
	return err
}

// conclude prints the table of the clusters, and their records for -o json.
func (f *fleet) conclude(format string, table *printer.Printer, err error) error {
	if records := f.records(); len(records) > 0 {
		if table.Clusters(f.rows()); format == "json" {
			f.out.JSON(records)
		}
	}
	return err
}

func (f *fleet) records() (records []*record.Record) {
	for _, c := range f.clusters {
		if c.Report != nil {
			records = append(records, c.Report.Record)
		}
	}
	return records
}

func (f *fleet) rows() []printer.Cluster {
	rows := make([]printer.Cluster, len(f.clusters))
	for i, c := range f.clusters {
		if rows[i] = (printer.Cluster{Context: c.Context, NotStarted: c.NotStarted}); c.Report != nil {
			rows[i].Record, rows[i].File = c.Report.Record, c.Report.File
		}
	}
	return rows
}
