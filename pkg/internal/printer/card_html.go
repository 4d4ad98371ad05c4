package printer

import (
	"cmp"
	_ "embed" // For the page's template.
	"html/template"
	"slices"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

var (
	//go:embed card.html
	pageTemplate string
	//go:embed card.css
	pageStyle template.CSS
)

// Beyond this many changed objects, the page opens with their diffs folded.
const maxOpenChanges = 12

// page is a card, with what only a browser can show.
type page struct {
	card
	Style    template.CSS
	Timeline []span
	Grids    []section
	Unfolded bool
}

// span is one stage or phase on the timeline. Start and Length are percentages of the run.
type span struct {
	Layer         string
	Cells         []styled
	Start, Length float64
}

// RecordHTML prints a record as one page that loads nothing and runs no script.
func (p *Printer) RecordHTML(evidence Evidence) error {
	layout, err := template.New("page").Funcs(template.FuncMap{
		"text":  p.safeLines,
		"value": func(s styled) string { return p.safeLines(s.text) },
		"tone":  tone,
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	c := newCard(evidence)
	content := page{card: c, Style: pageStyle, Grids: podGrids(evidence.Record), Unfolded: len(c.Changes) <= maxOpenChanges}
	if !isVerify(evidence.Record) {
		content.Timeline = timeline(evidence.Record, c.Stages)
	}
	var out strings.Builder
	if err = layout.Execute(&out, content); err == nil {
		p.write(out.String())
	}
	return err
}

func (p *Printer) safeLines(text string) string {
	lines := strings.Split(p.secrets.String(text), "\n")
	for i, line := range lines {
		lines[i] = escape(line)
	}
	return strings.Join(lines, "\n")
}

// tone returns the CSS class for a style.
func tone(s styled) string {
	return map[style]string{green: "good", red: "bad", yellow: "warn", cyan: "info", faint: "muted"}[s.style]
}

func timeline(rec *record.Record, table section) []span {
	stages := rec.Stages
	layers := map[record.StageName]string{
		record.StageRender: "Source, manifest", record.StageDryRun: "API", record.StageDiff: "API", record.StageApply: "API",
		record.StageRollout: "Platform", record.StageConfig: "Process", record.StageProbes: "Behaviour",
	}
	spans := make([]span, len(stages))
	var elapsed, total float64
	for i, stage := range stages {
		if !stage.Started.IsZero() && !stages[0].Started.IsZero() {
			elapsed = max(stage.Started.Sub(stages[0].Started).Seconds(), 0)
		}
		spans[i] = span{Layer: layers[stage.Name], Cells: table.Rows[i], Start: elapsed, Length: stage.Seconds}
		elapsed += stage.Seconds
		total = max(total, elapsed)
	}
	if !rec.DryRun && len(rec.Phases) > 0 {
		phases := phaseSpans(rec)
		for _, phase := range phases {
			total = max(total, phase.Start+phase.Length)
		}
		apply := slices.IndexFunc(stages, func(stage record.Stage) bool { return stage.Name == record.StageApply })
		spans = slices.Insert(spans, apply+1, phases...)
	}
	for i := range spans {
		spans[i].Start *= 100 / cmp.Or(total, 1)
		spans[i].Length *= 100 / cmp.Or(total, 1)
	}
	return spans
}
