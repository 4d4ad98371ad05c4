package printer

import (
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/explain"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// Explanation prints each field with the steps that set it. The last of them stands.
func (p *Printer) Explanation(explanation *explain.Explanation) {
	const longestValue = 100
	p.Linef("%s", bold.of(explanation.Object.String()))
	for _, field := range explanation.Fields {
		p.Linef("%s", cyan.of(field.Path))
		rows := make([][]styled, len(field.Steps))
		for i, step := range field.Steps {
			directive, value := string(step.Directive), []rune(string(step.Value))
			if step.Entry != "" {
				directive += " at " + step.Entry
			}
			if len(value) > longestValue {
				value = append(value[:longestValue], []rune("...")...)
			} else if len(value) == 0 {
				value = []rune("(removed)")
			}
			shade := faint
			if i == len(rows)-1 {
				shade = plain
			}
			rows[i] = []styled{plain.of(manifest.Position{File: step.File, Line: step.Line}.String()), shade.of(string(value)), faint.of(directive)}
		}
		p.table("  ", rows)
	}
}
