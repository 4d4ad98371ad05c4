package printer

import (
	"cmp"

	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Question asks whether to go ahead with a change, and names where it goes.
func (p *Printer) Question(rec *record.Record) {
	what := cardTitle(&record.Record{Command: rec.Command, Release: record.Release{Name: rec.Release.Name}})
	if rec.Command == "gc" {
		what = cleanupQuestion(rec)
	}
	p.write(p.sprintf("%s in context %s (%s), namespace %s? [y/N] ", what,
		bold.of(rec.Cluster.Context), rec.Cluster.Server, bold.of(cmp.Or(rec.Release.Namespace, "all"))))
}

// Summary closes a run in a few lines.
func (p *Printer) Summary(rec *record.Record, file string) {
	p.Cleanup(rec)
	p.Linef("\n%s: %s%s", bold.of(cardTitle(rec)), runVerdict(rec), faint.of(" ("+runTime(rec)+")"))
	if summary := runSummary(rec); summary != "" {
		p.Linef("%s", summary)
	}
	if file != "" {
		p.Linef("Record: %s", file)
	}
}
