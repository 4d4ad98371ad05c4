// Package change runs the stages in order and fills the record. No other package knows the order.
//
// Each layer embeds the one before: a run keeps the record, a release adds state and lock, a preview the stages that
// only read, checks those that look at what runs, and a shipment the writes.
package change

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/rollout"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/store"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// closingTime is how long a run, even an interrupted one, may take to store its record and free its lock.
const closingTime = 20 * time.Second

var errDeclined = errors.New("not confirmed, so nothing was changed")

// run keeps the record of one command true as it goes.
type run struct {
	Env
	*server
	record *record.Record
	file   *store.File
	signer *store.Signer
	// stored is true once the cluster has the record.
	stored bool
}

// begin opens a run's record. A preview gets a file only if the options name one.
func (e Env) begin(command string, preview bool, options RecordOptions, stages ...record.StageName) (*run, error) {
	now := time.Now().UTC()
	r := &run{Env: e, record: &record.Record{
		Schema: record.SchemaV1, Command: command, DryRun: preview, Outcome: record.Running, Started: now, Version: e.Version,
		ID:    now.Format("20060102-150405-") + strings.ToLower(rand.Text()[:6]),
		Actor: record.Actor{Message: options.Message, Approver: options.Approver},
	}}
	for _, name := range stages {
		r.record.Stages = append(r.record.Stages, record.Stage{Name: name, Status: record.StatusSkipped})
	}
	var err error
	if options.SignKey != "" {
		if r.signer, err = store.LoadSigner(options.SignKey); err != nil {
			return nil, err
		}
	}
	if !preview || options.File != "" {
		if r.file, err = store.OpenFile(options.File, r.record, r.signer); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// dial starts to connect.
func (r *run) dial(ctx context.Context) { r.server = dial(ctx, r.Connect) }

// connect waits for the connection, and notes in the record where it leads.
func (r *run) connect() error {
	err := r.wait()
	if r.cluster != nil {
		r.record.Cluster = record.Cluster{Context: r.cluster.Context, Server: r.cluster.Server, Version: r.version}
		r.record.Actor.User = r.user
	}
	return err
}

// stage runs one stage, which sums up what it found. A stage may run more than once.
func (r *run) stage(ctx context.Context, name record.StageName, do func() (summary string, err error)) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	stage, start := r.stageNamed(name), time.Now()
	if stage.Status = record.StatusRunning; stage.Started.IsZero() {
		stage.Started = start.UTC()
	}
	r.Observer.Stage(*stage)
	if err := r.save(); err != nil {
		return err
	}

	summary, err := do()
	stage.Status, stage.Summary = record.StatusPassed, summary
	stage.Seconds += time.Since(start).Round(time.Millisecond).Seconds()
	if err != nil {
		if cause := context.Cause(ctx); cause != nil && !errors.Is(err, cause) {
			err = cause
		}
		if !errors.As(err, new(*StageError)) && !errors.As(err, new(*usageError)) {
			err = &StageError{Stage: name, Err: err}
		}
		stage.Status, stage.Error = record.StatusFailed, err.Error()
	}
	if name != record.StageRollout && errors.As(err, new(*rollout.Error)) {
		stage.Status, stage.Error, stage.Summary = record.StatusSkipped, "", "cut short, as the rollout did not hold"
		err = inStage(record.StageRollout, err)
	}
	r.Observer.Stage(*stage)
	return err
}

// skip says why a stage has nothing to do.
func (r *run) skip(name record.StageName, why string) {
	stage := r.stageNamed(name)
	stage.Summary = why
	r.Observer.Stage(*stage)
}

func (r *run) stageNamed(name record.StageName) *record.Stage {
	return &r.record.Stages[slices.IndexFunc(r.record.Stages, func(stage record.Stage) bool { return stage.Name == name })]
}

func (r *run) note(notes ...record.Note) {
	for _, note := range notes {
		if !slices.Contains(r.record.Notes, note) {
			r.record.Notes = append(r.record.Notes, note)
			r.Observer.Note(note)
		}
	}
}

func (r *run) warnf(stage record.StageName, format string, args ...any) {
	r.note(record.Note{Stage: stage, Message: fmt.Sprintf(format, args...)})
}

func (r *run) notCheckedf(stage record.StageName, format string, args ...any) {
	r.note(record.Note{Stage: stage, NotChecked: true, Message: fmt.Sprintf(format, args...)})
}

// confirm asks, where someone can be asked, before the first write.
func (r *run) confirm(ctx context.Context) error {
	if r.Confirm == nil || r.Confirmed {
		return nil
	}
	yes, err := r.Confirm(ctx, r.redacted())
	if err == nil && !yes {
		err = errDeclined
	}
	return err
}

// redacted returns the record, with each Secret value that is known by now masked.
func (r *run) redacted() *record.Record {
	r.Secrets.Record(r.record)
	return r.record
}

// save puts the record on disk as it stands.
func (r *run) save() error {
	if r.redacted(); r.file == nil {
		return nil
	}
	return r.file.Save(r.record)
}

// conclude sets the record's outcome. It returns the error that the command ends with.
func (r *run) conclude(ctx context.Context, err error) error {
	if err != nil && errors.Is(ctx.Err(), context.Canceled) {
		err = ErrInterrupted
	}
	rec := r.record
	rec.Outcome, rec.ExitCode, rec.Finished = record.Succeeded, ExitCode(err), time.Now().UTC()
	if err == nil || errors.Is(err, ErrDifferent) && rec.Command == "diff" {
		return err
	}
	rec.Outcome, rec.Error = record.Failed, err.Error()
	if errors.Is(err, ErrInterrupted) {
		rec.Outcome = record.Interrupted
	}
	if failure, ok := errors.AsType[*StageError](err); ok {
		// A later stage can find that an earlier one does not hold after all.
		stage := r.stageNamed(failure.Stage)
		stage.Status, stage.Error = record.StatusFailed, rec.Error
	}
	for i, stage := range rec.Stages {
		if stage.Status == record.StatusRunning {
			rec.Stages[i].Status, rec.Stages[i].Error = record.StatusFailed, rec.Error
		}
		if rec.Stages[i].Status == record.StatusFailed && rec.FailedStage == "" {
			rec.FailedStage = stage.Name
		}
	}
	return err
}

// report saves the concluded record for the last time. A run whose evidence is lost has not succeeded.
func (r *run) report(err error) (*Report, error) {
	report := &Report{Record: r.record}
	if r.file != nil {
		report.File = r.file.Path()
	}
	if saveErr := r.save(); saveErr != nil {
		report.File, err = "", errors.Join(err, saveErr)
	}
	return report, err
}

// finish ends a run that keeps nothing in the cluster.
func (r *run) finish(ctx context.Context, err error) (*Report, error) {
	return r.report(r.conclude(ctx, err))
}

// closing returns a context for the last writes of a run, which a signal does not cancel.
func closing(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), closingTime)
}
