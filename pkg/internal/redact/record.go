package redact

import "github.com/kubectl-kz/kubectl-kz/pkg/record"

// Record masks secret values in a record's free text, in place. Names and identifiers stay as they are, and so does
// the content of a deleted ConfigMap, which must be restored exactly.
func (r *Redactor) Record(rec *record.Record) {
	mask := func(texts ...*string) {
		for _, text := range texts {
			*text = r.String(*text)
		}
	}
	mask(&rec.Error, &rec.Actor.Message)
	for i := range rec.Stages {
		mask(&rec.Stages[i].Summary, &rec.Stages[i].Error)
	}
	for i := range rec.Findings {
		mask(&rec.Findings[i].Message, &rec.Findings[i].Fix)
	}
	for _, object := range rec.Objects {
		for i := range object.Changes {
			mask(&object.Changes[i].From, &object.Changes[i].To)
		}
		for i := range object.Risks {
			mask(&object.Risks[i])
		}
	}
	for i := range rec.Rollouts {
		mask(&rec.Rollouts[i].Message)
	}
	for _, pod := range rec.Pods {
		for c, container := range pod.Containers {
			mask(&pod.Containers[c].Image, &pod.Containers[c].ImageID)
			for i := range container.Config {
				mask(&container.Config[i].Expected, &container.Config[i].Found, &container.Config[i].Reason)
			}
		}
	}
	for i := range rec.Probes {
		mask(&rec.Probes[i].Message)
	}
	for i := range rec.Notes {
		mask(&rec.Notes[i].Message)
	}
}
