package journal

import "slices"

// Checkpoint returns a function that puts the record back as it is now, for a run that tries its later stages again.
// Call it before any object is listed.
func (j *Journal) Checkpoint() (rewind func()) {
	saved := *j.record
	stages, notes := slices.Clone(saved.Stages), slices.Clone(saved.Notes)
	return func() {
		*j.record, j.objects = saved, nil
		j.record.Stages, j.record.Notes = slices.Clone(stages), slices.Clone(notes)
	}
}
