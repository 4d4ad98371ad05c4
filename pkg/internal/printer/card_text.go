package printer

import (
	"slices"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// Record prints a record for a terminal.
func (p *Printer) Record(evidence Evidence) {
	c := newCard(evidence)
	p.Linef("%s: %s", bold.of(c.Title), c.Verdict)
	p.Block("", c.Summary)
	if c.Error != "" {
		p.Linef("")
		p.Block("  ", c.Error)
	}

	p.Linef("")
	var rows [][]styled
	for _, fact := range c.Facts {
		rows = append(rows, []styled{faint.of(fact.Name), fact.Value})
	}
	p.table("  ", rows)

	p.textSection(c.Stages)
	p.textChanges(c)
	for _, s := range c.Sections {
		p.textSection(s)
	}
	p.textList("Warnings", c.Warnings)
	p.textList("Not checked", c.NotChecked)
}

func (p *Printer) textSection(s section) {
	if len(s.Rows) > 0 {
		p.Linef("\n%s", bold.of(s.Title))
		p.table("  ", slices.Concat([][]styled{s.Header}, s.Rows))
	}
}

func (p *Printer) textChanges(c card) {
	if len(c.Changes) == 0 {
		return
	}
	p.Linef("\n%s", bold.of("Changes"))
	for _, change := range c.Changes {
		if change.Doubt.text == "" {
			p.Linef("  %s %s", change.Action, change.Name)
		} else {
			p.Linef("  %s %s (%s)", change.Action, change.Name, change.Doubt)
		}
		for _, line := range change.Lines {
			p.Linef("  %s", line)
		}
		for _, risk := range change.Risks {
			p.Linef("    %s %s", yellow.of("risk:"), risk)
		}
	}
	if c.Unchanged > 0 {
		p.Linef("  %s", faint.of(manifest.Count(c.Unchanged, "object")+" unchanged"))
	}
}

func (p *Printer) textList(title string, items []string) {
	if len(items) > 0 {
		p.Linef("\n%s", bold.of(title))
	}
	for _, item := range items {
		first, rest, _ := strings.Cut(item, "\n")
		p.Linef("  - %s", first)
		p.Block("    ", rest)
	}
}
