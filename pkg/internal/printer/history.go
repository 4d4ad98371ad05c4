package printer

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// History prints one line for each record.
func (p *Printer) History(records []*record.Record) {
	rows := [][]styled{heading("REVISION", "STARTED", "COMMAND", "OUTCOME", "USER", "COMMIT", "ID", "MESSAGE")}
	severalReleases := false
	for _, rec := range records {
		severalReleases = severalReleases || rec.Release.Name != records[0].Release.Name
		revision, command := "-", rec.Command
		if rec.Release.Revision > 0 {
			revision = strconv.Itoa(rec.Release.Revision)
		}
		if rec.Release.RolledBackTo > 0 {
			command = qualified(fmt.Sprintf("%s to %d", command, rec.Release.RolledBackTo), rec.Release.Only)
		}
		rows = append(rows, []styled{
			plain.of(revision), plain.of(timestamp(rec.Started)), plain.of(command), runVerdict(rec),
			plain.of(cmp.Or(rec.Actor.User, "-")), shortCommit(rec.Source), plain.of(rec.ID), plain.of(firstLine(rec.Actor.Message)),
		})
	}
	if severalReleases {
		rows[0] = append(heading("RELEASE"), rows[0]...)
		for i, rec := range records {
			rows[i+1] = append([]styled{plain.of(cmp.Or(rec.Release.Name, "-"))}, rows[i+1]...)
		}
	}
	p.table("", rows)
}

func shortCommit(source record.Source) styled {
	if source.Dirty {
		return yellow.of(fmt.Sprintf("%.8s+dirty", source.Commit))
	}
	return plain.of(fmt.Sprintf("%.8s", cmp.Or(source.Commit, "-")))
}

// HistoryJSON prints the head of each record: all but its lists.
func (p *Printer) HistoryJSON(records []*record.Record) {
	type entry struct {
		ID          string           `json:"id"`
		Command     string           `json:"command"`
		Outcome     record.Outcome   `json:"outcome"`
		ExitCode    int              `json:"exitCode"`
		FailedStage record.StageName `json:"failedStage"`
		Started     time.Time        `json:"started"`
		Finished    time.Time        `json:"finished,omitzero"`
		Release     record.Release   `json:"release"`
		Actor       record.Actor     `json:"actor"`
		Source      record.Source    `json:"source"`
		Render      record.Render    `json:"render"`
	}
	entries := make([]entry, len(records))
	for i, r := range records {
		entries[i] = entry{r.ID, r.Command, r.Outcome, r.ExitCode, r.FailedStage, r.Started, r.Finished, r.Release, r.Actor, r.Source, r.Render}
	}
	p.JSON(entries)
}
