// Package change has one flat function for each command. It is the only package that knows the order of the stages.
package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/journal"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/overlay"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/redact"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/source"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

var errDeclined = errors.New("not confirmed, so nothing was changed")

// Env is what a command gives a run to work with.
type Env struct {
	// Connect prepares the connection that the user's flags describe.
	Connect func() (*kube.Cluster, error)
	// PinnedNamespace is the value of --namespace, which no rendered object may contradict.
	PinnedNamespace string
	Secrets         *redact.Redactor
	Observer        journal.Observer
	// Confirm asks whether the change that a record describes may be made. It is nil where nobody can be asked.
	Confirm func(context.Context, *record.Record) (bool, error)
	// Confirmed is true if the user has said yes beforehand.
	Confirmed bool
	// Version is that of kz.
	Version string

	// The clusters of one command share these two. Otherwise they are nil.
	checkout *source.Checkout
	renders  *overlay.Renders
}

func (e Env) willAsk() bool { return e.Confirm != nil && !e.Confirmed }

// Report is what a run leaves behind.
type Report struct {
	Record *record.Record
	// File is where the record is on disk, if it is.
	File string
}

// run is what every step of one command works with: its record and its connection.
type run struct {
	env     Env
	command string
	journal *journal.Journal

	// These are set once connect has returned.
	cluster       *kube.Cluster
	catalog       *kube.Catalog
	user, version string

	dialing sync.WaitGroup
	dialErr error
}

// start opens a run's record.
func start(env Env, command string, dryRun bool, options journal.Options, stages ...record.StageName) (*run, error) {
	about := journal.Run{Command: command, DryRun: dryRun, Version: env.Version, Stages: stages}
	j, err := journal.Open(about, options, env.Secrets, env.Observer)
	return &run{env: env, command: command, journal: j}, err
}

// dial connects in the background, so that the handshake and discovery overlap with the render.
func (r *run) dial(ctx context.Context) {
	r.dialing.Go(func() {
		if r.cluster, r.dialErr = r.env.Connect(); r.dialErr != nil {
			return
		}
		// The record does without these two if the server will not tell.
		r.dialing.Go(func() { r.user, _ = r.cluster.User(ctx) })
		r.dialing.Go(func() { r.version, _ = r.cluster.Version(ctx) })
		r.catalog, r.dialErr = r.cluster.Discover(ctx)
	})
}

// connect waits for dial, and notes in the record where the connection leads.
func (r *run) connect() error {
	if r.dialing.Wait(); r.cluster != nil {
		r.journal.Set(func(rec *record.Record) {
			rec.Cluster, rec.Actor.User = record.Cluster{Context: r.cluster.Context, Server: r.cluster.Server, Version: r.version}, r.user
		})
	}
	return r.dialErr
}

// lockHolder names the run to another that finds the lock taken.
func (r *run) lockHolder() string {
	host, _ := os.Hostname()
	return fmt.Sprintf("%s on %s (%s %s)", cmp.Or(r.user, "an unknown user"), host, r.command, r.journal.ID())
}

// confirm asks, where someone can be asked, before the first write.
func (r *run) confirm(ctx context.Context) error {
	if !r.env.willAsk() {
		return nil
	}
	yes, err := r.env.Confirm(ctx, r.journal.Record())
	if err == nil && !yes {
		err = errDeclined
	}
	return err
}

// conclude sets the record's outcome. It returns that, and the error that the command ends with.
func (r *run) conclude(ctx context.Context, err error) (record.Outcome, error) {
	outcome := record.Failed
	switch {
	case err != nil && errors.Is(ctx.Err(), context.Canceled):
		outcome, err = record.Interrupted, ErrInterrupted
	case err == nil, errors.Is(err, ErrDifferent) && r.command == "diff":
		outcome = record.Succeeded
	}
	r.journal.Conclude(outcome, ExitCode(err), err)
	return outcome, err
}

// report saves the concluded record for the last time. A run whose evidence is lost has not succeeded.
func (r *run) report(err error) (*Report, error) {
	report := &Report{Record: r.journal.Record()}
	if saveErr := r.journal.Save(); saveErr != nil {
		return report, errors.Join(err, saveErr)
	}
	if files := r.journal.Files(); len(files) > 0 {
		report.File = files[0]
	}
	return report, err
}

// finish ends a run that has nothing to close in the cluster.
func (r *run) finish(ctx context.Context, err error) (*Report, error) {
	_, err = r.conclude(ctx, err)
	return r.report(err)
}
