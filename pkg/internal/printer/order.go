package printer

import (
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// phasesSection gives the order of a change and, unless it is only planned, how far it got.
func phasesSection(rec *record.Record, planned bool) section {
	header := heading("Phase", "Result", "Time", "Writes")
	if planned {
		header = heading("Phase", "Writes")
	}
	return sectionOf("Order", header, rec.Phases, func(phase record.Phase) []styled {
		writes, took := plain.of(manifest.Some(phase.Objects)), ""
		if len(phase.Objects) == 0 {
			writes = faint.of("nothing")
		}
		if planned {
			return []styled{plain.of(phase.Name), writes}
		}
		if !phase.Started.IsZero() {
			took = secondsText(phase.Seconds)
		}
		return []styled{plain.of(phase.Name), word(phase.Status), plain.of(took), writes}
	})
}

// phaseSpans places the phases on the timeline, in seconds since the first stage began.
func phaseSpans(rec *record.Record) []span {
	rows := phasesSection(rec, false).Rows
	spans := make([]span, len(rows))
	for i, phase := range rec.Phases {
		spans[i] = span{Layer: "Phase", Cells: rows[i], Length: phase.Seconds}
		if !phase.Started.IsZero() && len(rec.Stages) > 0 {
			spans[i].Start = max(phase.Started.Sub(rec.Stages[0].Started).Seconds(), 0)
		}
	}
	return spans
}

func hooksSection(rec *record.Record, planned bool) section {
	return sectionOf("Hooks", heading("Hook", "Annotation", "Result", "Why"), rec.Hooks, func(hook record.Hook) []styled {
		result := word(hook.Status)
		switch {
		case !hook.Runs:
			result = faint.of("does not run")
		case planned:
			result = cyan.of("runs")
		case hook.Deleted:
			result.text += ", deleted"
		}
		return []styled{plain.of(placed(rec, hook.Kind, hook.Namespace, hook.Name)), plain.of(hook.Annotation), result, plain.of(hook.Reason)}
	})
}

// ShowsLogs reports whether somebody watches the run on a terminal.
func (p *Progress) ShowsLogs() bool { return !p.quiet && printers.IsTerminal(p.log.out) }

// Log prints one line of a hook's log.
func (p *Progress) Log(hook, line string) { p.log.Linef("  %s %s", faint.of(hook+" |"), line) }
