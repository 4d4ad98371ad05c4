package printer

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Releases prints one line for each release, from the head of its newest record.
func (p *Printer) Releases(heads []*record.Record, withNamespace bool) {
	rows := [][]styled{heading("NAMESPACE", "NAME", "REVISION", "COMMAND", "OUTCOME", "COMMIT", "STARTED")}
	for _, head := range heads {
		outcome := runVerdict(head)
		outcome.text = cmp.Or(outcome.text, "unknown")
		rows = append(rows, []styled{
			plain.of(head.Release.Namespace), plain.of(head.Release.Name), plain.of(strconv.Itoa(head.Release.Revision)),
			plain.of(cmp.Or(head.Command, "-")), outcome, shortCommit(head.Source), plain.of(cmp.Or(timestamp(head.Started), "-")),
		})
	}
	if !withNamespace {
		for i := range rows {
			rows[i] = slices.Delete(rows[i], 0, 1)
		}
	}
	p.table("", rows)
}

// ReleasesJSON prints the same as an array.
func (p *Printer) ReleasesJSON(heads []*record.Record) {
	type entry struct {
		Name      string         `json:"name"`
		Namespace string         `json:"namespace"`
		Revision  int            `json:"revision"`
		Outcome   record.Outcome `json:"outcome"`
		Command   string         `json:"command"`
		Commit    string         `json:"commit"`
		Dirty     bool           `json:"dirty"`
		Started   time.Time      `json:"started,omitzero"`
		ID        string         `json:"id"`
	}
	entries := make([]entry, len(heads))
	for i, h := range heads {
		entries[i] = entry{
			h.Release.Name, h.Release.Namespace, h.Release.Revision, cmp.Or(h.Outcome, "unknown"),
			h.Command, h.Source.Commit, h.Source.Dirty, h.Started, h.ID,
		}
	}
	p.JSON(entries)
}
