package printer

import (
	"cmp"
	"fmt"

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
	p.cleanup(rec)
	p.Linef("\n%s: %s%s", bold.of(cardTitle(rec)), runVerdict(rec), faint.of(" ("+runTime(rec)+")"))
	if summary := runSummary(rec); summary != "" {
		p.Linef("%s", summary)
	}
	if file != "" {
		p.Linef("Record: %s", file)
	}
}

// Layers prints the answer of verify: the six layers, up to the first that disagrees.
func (p *Printer) Layers(rec *record.Record) {
	rows := [][]styled{heading("Layer", "Verdict", "Detail"), sourceLayer(rec.Source)}
	for _, layer := range []struct {
		name  string
		stage record.StageName
	}{
		{"Manifest", record.StageRender},
		{"API", record.StageDiff},
		{"Platform", record.StageRollout},
		{"Process", record.StageConfig},
		{"Behaviour", record.StageProbes},
	} {
		for _, stage := range rec.Stages {
			if stage.Name == layer.stage {
				rows = append(rows, stageLayer(layer.name, stage))
			}
		}
	}
	p.table("", rows)
	if rec.FailedStage == record.StageDiff {
		p.Linef("\nThe live objects are not what the overlay says. Shipping it would:")
		p.diff(&record.Record{DryRun: true, Release: rec.Release, Objects: rec.Objects}, false)
	}
}

func sourceLayer(source record.Source) []styled {
	verdict, detail := green.of("agrees"), fmt.Sprintf("%s at %s", source.Path, shortCommit(source).text)
	switch {
	case source.Commit == "":
		verdict, detail = faint.of("not checked"), source.Path+" is in no Git commit"
	case source.Dirty:
		verdict, detail = yellow.of("uncommitted"), detail+"; the layers below compare with the work tree"
	}
	return []styled{plain.of("Source"), verdict, plain.of(detail)}
}

func stageLayer(name string, stage record.Stage) []styled {
	switch stage.Status {
	case record.StatusPassed:
		return []styled{plain.of(name), green.of("agrees"), plain.of(stage.Summary)}
	case record.StatusFailed:
		return []styled{bold.of(name), red.of("DISAGREES"), plain.of(cmp.Or(stage.Summary, firstLine(stage.Error)))}
	default:
		return []styled{plain.of(name), faint.of("not checked"), plain.of(stage.Summary)}
	}
}
