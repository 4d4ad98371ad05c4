package journal

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// RefOf returns the identity of an object in a record.
func RefOf(object record.Object) manifest.Ref {
	return manifest.NewRef(schema.FromAPIVersionAndKind(object.APIVersion, object.Kind).GroupKind(), object.Namespace, object.Name)
}

// SetObjects lists what the run does to each object.
func (j *Journal) SetObjects(objects []record.Object) {
	j.record.Objects, j.objects = objects, make(map[manifest.Ref]int, len(objects))
	for i, object := range objects {
		j.objects[RefOf(object)] = i
	}
}

// SetObject writes fields of one listed object.
func (j *Journal) SetObject(ref manifest.Ref, write func(*record.Object)) {
	if i, listed := j.objects[ref]; listed {
		write(&j.record.Objects[i])
	}
}

// Sending puts the pending entries in doubt, until [Journal.Sent] says what became of them.
func (j *Journal) Sending(entries []*changeset.Entry) {
	for _, entry := range changeset.Filter(entries, (*changeset.Entry).Pending) {
		j.SetObject(entry.Ref, func(object *record.Object) { object.InDoubt = true })
	}
}

// Sent records what the server has confirmed of each entry.
func (j *Journal) Sent(entries []*changeset.Entry) {
	for _, entry := range entries {
		j.SetObject(entry.Ref, func(object *record.Object) {
			object.Applied, object.InDoubt = entry.Applied, entry.InDoubt && !entry.Applied
			if entry.Applied && entry.Result != nil {
				object.UID = string(entry.Result.GetUID())
			}
		})
	}
}

// Write makes some writes, and keeps the record on disk true around them.
func (j *Journal) Write(entries []*changeset.Entry, write func() error) error {
	defer j.Sent(entries)
	if slices.ContainsFunc(entries, (*changeset.Entry).Pending) {
		j.Sending(entries)
		if err := j.Save(); err != nil {
			return err
		}
	}
	return write()
}
