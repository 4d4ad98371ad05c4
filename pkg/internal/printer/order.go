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
