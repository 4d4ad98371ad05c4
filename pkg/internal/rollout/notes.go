package rollout

import (
	"fmt"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

const maxNames = 10

// note is a remark on one object. Objects with equal notes share a line.
type note struct {
	text       string
	notChecked bool
}

func groupNotes(subjects []*subject) []record.Note {
	var order []note
	names := map[note][]string{}
	for _, s := range subjects {
		for _, remark := range s.verdict.notes {
			if names[remark] == nil {
				order = append(order, remark)
			}
			names[remark] = append(names[remark], s.ref.String())
		}
	}
	var notes []record.Note
	for _, remark := range order {
		message := manifest.List(names[remark], maxNames) + ": " + remark.text
		notes = append(notes, record.Note{Stage: record.StageRollout, NotChecked: remark.notChecked, Message: message})
	}
	return notes
}

func refusedNote(about watchKey) record.Note {
	consequence := "what happened to them was not checked"
	switch about.resource {
	case podsResource:
		consequence = "only the workloads' own status was checked, and no Pod"
	case replicaSetsResource:
		consequence = "a Deployment that cannot succeed may show only at the timeout"
	case warningsResource:
		consequence = "a Pod that cannot start may show only at the timeout"
	}
	message := fmt.Sprintf("listing %s in namespace %q is forbidden, so %s", about.resource, about.namespace, consequence)
	return record.Note{Stage: record.StageRollout, NotChecked: true, Message: message}
}
