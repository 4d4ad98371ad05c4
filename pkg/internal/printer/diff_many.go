package printer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/diff"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/lint"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// DiffMany prints each change once, under the overlays that have it, and then the risks. It prints nothing for no change.
func (p *Printer) DiffMany(overlays *diff.Overlays) {
	gap := ""
	for _, status := range []diff.Status{diff.Added, diff.Deleted} {
		if dirs := dirsWith(overlays, status); len(dirs) > 0 {
			p.dirs(manifest.Count(len(dirs), "overlay")+" "+string(status)+":", dirs)
			gap = "\n"
		}
	}
	for _, group := range p.groups(overlays) {
		p.write(gap)
		p.dirs("In "+manifest.Count(len(group.Dirs), "overlay")+":", group.Dirs)
		for _, shared := range group.Changes {
			p.Linef("%s %s", word(shared.Action), bold.of(sharedName(shared, len(shared.Objects))))
			for _, line := range sharedLines(shared) {
				p.Linef("  %s", line)
			}
		}
		gap = "\n"
	}
	if risks := overlays.Risks(); len(risks) > 0 {
		p.Linef("\n%s", bold.of("Risks"))
		for _, risk := range risks {
			p.Linef("  %s  %s", risk.Object, yellow.of(risk.Text))
			p.wrapped("    in ", risk.Dirs)
		}
	}
}

func (p *Printer) groups(overlays *diff.Overlays) []diff.Group {
	shown := diff.Overlays{Affected: slices.Clone(overlays.Affected)}
	for i, overlay := range shown.Affected {
		shown.Affected[i].Record = p.shown(overlay.Record)
	}
	return shown.Groups()
}

func (p *Printer) dirs(title string, dirs []string) {
	if len(dirs) == 1 {
		p.Linef("%s %s", cyan.of(title), dirs[0])
		return
	}
	p.Linef("%s", cyan.of(title))
	p.wrapped("    ", dirs)
}

// wrapped prints a list on as many lines as it needs.
func (p *Printer) wrapped(lead string, items []string) {
	const width = 120
	line := lead + items[0]
	for _, item := range items[1:] {
		if line += ","; len(line)+len(item) < width {
			line += " " + item
		} else {
			p.Linef("%s", line)
			line = strings.Repeat(" ", len(lead)) + item
		}
	}
	p.Linef("%s", line)
}

// DiffManyOutcome prints what is wrong with the affected overlays, and a line that sums the diff up.
func (p *Printer) DiffManyOutcome(overlays *diff.Overlays, review *lint.Review) {
	p.problems(review)
	for _, note := range overlays.NotChecked() {
		p.Linef("%s %s", yellow.of("not checked:"), note.Text)
		p.wrapped("    in ", note.Dirs)
	}
	p.Linef("%s", manyVerdict(overlays))
}

func manyVerdict(overlays *diff.Overlays) string {
	var parts []string
	for _, status := range []diff.Status{diff.Failed, diff.Changed, diff.Added, diff.Deleted} {
		if dirs := dirsWith(overlays, status); len(dirs) > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", len(dirs), status))
		}
	}
	return fmt.Sprintf("%s against %s: %s", manifest.Count(overlays.Found, "overlay"), overlays.Against, cmp.Or(strings.Join(parts, ", "), "no changes"))
}

func dirsWith(overlays *diff.Overlays, status diff.Status) (dirs []string) {
	for _, overlay := range overlays.Affected {
		if overlay.Status == status {
			dirs = append(dirs, overlay.Dir)
		}
	}
	return dirs
}

func sharedName(shared diff.Shared, most int) string {
	if shared.Supersedes == "" {
		return manifest.List(shared.Objects, most)
	}
	return manifest.List(shared.Objects, most) + ", in place of " + shared.Supersedes
}

func sharedLines(shared diff.Shared) (lines []styled) {
	for _, change := range shared.Changes {
		lines = append(lines, fieldLines(change)...)
	}
	return lines
}

// DiffManyMarkdown prints the diff of many overlays as one comment for a pull request. It is cut only if it is too long.
func (p *Printer) DiffManyMarkdown(overlays *diff.Overlays, review *lint.Review) {
	groups, risks, notes := p.groups(overlays), overlays.Risks(), overlays.NotChecked()
	p.comment(maxComment/4, func(p *Printer) {
		p.Linef("## %s", markdownText(manyVerdict(overlays)))
		for _, status := range []diff.Status{diff.Added, diff.Deleted} {
			if dirs := dirsWith(overlays, status); len(dirs) > 0 {
				p.Linef("\n**%s %s:** %s", manifest.Count(len(dirs), "overlay"), status, markdownText(manifest.List(dirs, p.rows)))
			}
		}
		p.markdownSection(sectionOf("Failed", heading("Overlays", "Cause"), groupFailures(review), func(failure lint.Shared) []styled {
			return []styled{p.dirsCell(failure.Overlays), plain.of(placedMessage(failure.Finding))}
		}))
		p.markdownSection(sectionOf("Not checked", heading("Overlays", "What"), notes, func(note *diff.Remark) []styled {
			return []styled{p.dirsCell(note.Dirs), plain.of(note.Text)}
		}))
		p.markdownSection(sectionOf("Risks", heading("Object", "Risk", "Overlays"), risks, func(risk *diff.Remark) []styled {
			return []styled{plain.of(risk.Object), plain.of(risk.Text), p.dirsCell(risk.Dirs)}
		}))
		for _, group := range groups[:min(len(groups), p.rows)] {
			p.markdownGroup(group)
		}
		p.markdownRest(len(groups)-p.rows, "more group")
		p.markdownSection(p.sharedFindingsSection(review))
	})
}

func (p *Printer) markdownGroup(group diff.Group) {
	p.Linef("\n### In %s\n\n%s\n", manifest.Count(len(group.Dirs), "overlay"), markdownText(manifest.List(group.Dirs, p.lines())))
	var lines []string
	for _, shared := range group.Changes {
		lines = append(lines, fmt.Sprintf("@@ %s %s @@", shared.Action, sharedName(shared, p.rows)))
		for _, line := range sharedLines(shared) {
			lines = append(lines, line.text)
		}
	}
	p.fenced("diff", lines)
}

func (p *Printer) sharedFindingsSection(review *lint.Review) section {
	rec := &record.Record{}
	for _, shared := range review.Findings {
		rec.Findings = append(rec.Findings, shared.Finding)
	}
	findings := findingsSection(rec)
	findings.Header = append(findings.Header, heading("Overlays")...)
	for i, shared := range review.Findings {
		findings.Rows[i] = append(findings.Rows[i], p.dirsCell(shared.Overlays))
	}
	return findings
}

// dirsCell leaves out the names that would be clipped, and counts them.
func (p *Printer) dirsCell(dirs []string) styled {
	const roomForCount = 20
	fit, width := 1, len(dirs[0])+roomForCount
	for ; fit < len(dirs) && width+len(dirs[fit])+2 <= p.lineWidth(); fit++ {
		width += len(dirs[fit]) + 2
	}
	return plain.of(manifest.List(dirs, fit))
}
