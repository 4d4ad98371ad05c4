package cleanup

import (
	"fmt"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Tally counts entries by their action, as in "2 deleted, 1 kept".
func Tally(entries []record.Cleanup) string {
	counts := map[record.CleanupAction]int{}
	for _, entry := range entries {
		counts[entry.Action]++
	}
	var parts []string
	for _, action := range []record.CleanupAction{record.Deleted, record.ToDelete, record.Restored, record.ToRestore, record.NotRestored, record.Kept} {
		if counts[action] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[action], strings.ReplaceAll(string(action), "-", " ")))
		}
	}
	return strings.Join(parts, ", ")
}
