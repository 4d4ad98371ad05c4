package change

import (
	"context"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/redact"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Env is what a command gives a run to work with.
type Env struct {
	// Connect prepares the connection that the user's flags describe.
	Connect func() (*kube.Cluster, error)
	// PinnedNamespace is the value of --namespace, which no rendered object may contradict.
	PinnedNamespace string
	Secrets         *redact.Redactor
	Observer        Observer
	// Confirm asks whether the change that a record describes may be made. It is nil where nobody can be asked.
	Confirm func(context.Context, *record.Record) (bool, error)
	// Confirmed is true if the user has said yes beforehand.
	Confirmed bool
	// Version is that of kz.
	Version string
}

// Observer follows a run as it goes. Its methods may be called from any goroutine.
type Observer interface {
	// Stage is called when a stage starts, and when it ends.
	Stage(record.Stage)
	// Counted says how far the running stage has come.
	Counted(done, total int)
	Rollouts([]record.Rollout)
	Findings([]record.Finding)
	Note(record.Note)
	// Planned is called with the record once its objects say what will change.
	Planned(*record.Record)
}

// RecordOptions say what a run's record holds and where it goes.
type RecordOptions struct {
	// File is the record's path. Without one, the record goes to the user's state folder, and a preview's nowhere.
	File              string
	SignKey           string
	Message, Approver string
}

// Report is what a run leaves behind.
type Report struct {
	Record *record.Record
	// File is where the record is on disk, if it is.
	File string
}
