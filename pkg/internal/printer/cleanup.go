package printer

import (
	"slices"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// PendingCleanup prints what gc is about to delete or restore.
func (p *Printer) PendingCleanup(rec *record.Record) {
	p.cleanupTable(rec, pendingCleanup(rec))
	p.Linef("")
}

// Cleanup prints what became of each generated object, and why. What was done comes last, nearest to the prompt.
func (p *Printer) Cleanup(rec *record.Record) {
	kept, done := cleanupWith(rec, record.Kept), slices.DeleteFunc(slices.Clone(rec.Cleanup), isKept)
	shown := len(kept)
	if rec.Command != "gc" {
		// A ship keeps one for each old revision of each workload, which would bury its own result.
		shown = min(shown, maxListed)
	}
	p.cleanupTable(rec, slices.Concat(kept[:shown], done))
	if shown < len(kept) {
		p.Linef("%d more were kept; 'kubectl kz gc --dry-run' says why", len(kept)-shown)
	}
	if slices.ContainsFunc(cleanupWith(rec, record.Deleted), func(entry record.Cleanup) bool { return entry.Content != nil }) {
		p.Linef("To bring the deleted ConfigMaps back: kubectl kz gc --restore %s", rec.ID)
	}
}

func (p *Printer) cleanupTable(rec *record.Record, entries []record.Cleanup) {
	if len(entries) == 0 {
		return
	}
	rows := make([][]styled, len(entries))
	for i, entry := range entries {
		rows[i] = []styled{cleanupVerb(entry.Action, rec.DryRun), plain.of(placed(rec, entry.Kind, entry.Namespace, entry.Name)), plain.of(entry.Reason)}
	}
	p.Linef("")
	p.table("", rows)
}

func cleanupVerb(action record.CleanupAction, dryRun bool) styled {
	text := strings.ReplaceAll(string(action), "-", " ")
	if verb, pending := strings.CutPrefix(text, "to "); pending && dryRun {
		text = "would " + verb
	}
	switch action {
	case record.Deleted, record.ToDelete, record.NotRestored:
		return red.of(text)
	case record.Restored, record.ToRestore:
		return green.of(text)
	default:
		return faint.of(text)
	}
}

// cleanupQuestion returns what gc asks, such as "Delete 2 ConfigMaps and 1 Secret".
func cleanupQuestion(rec *record.Record) string {
	verb, counts := "Delete ", map[string]int{}
	for _, entry := range pendingCleanup(rec) {
		if counts[entry.Kind]++; entry.Action == record.ToRestore {
			verb = "Restore "
		}
	}
	var what []string
	for _, kind := range []string{manifest.ConfigMap.Kind, manifest.Secret.Kind} {
		if counts[kind] > 0 {
			what = append(what, manifest.Count(counts[kind], kind))
		}
	}
	return verb + strings.Join(what, " and ")
}

func pendingCleanup(rec *record.Record) []record.Cleanup {
	return cleanupWith(rec, record.ToDelete, record.ToRestore)
}

func cleanupWith(rec *record.Record, actions ...record.CleanupAction) []record.Cleanup {
	return slices.DeleteFunc(slices.Clone(rec.Cleanup), func(entry record.Cleanup) bool { return !slices.Contains(actions, entry.Action) })
}

func isKept(entry record.Cleanup) bool { return entry.Action == record.Kept }
