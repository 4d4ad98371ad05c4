package readiness

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

const maxDetailLines = 6

var (
	// The types of condition that are false when all is well.
	abnormalWhenTrue = regexp.MustCompile(`Fail|Error|Degraded|Stalled|Unhealthy|Missing|Pending|Invalid|Conflict|Fallback|Paused|ing$`)
	failureReason    = regexp.MustCompile(`Fail|Error|Exceeded|Abort|Cancel`)
)

// The fields in which controllers sum up a status.
var summaryFields = [][]string{
	{"phase"}, {"state"}, {"phaseReason"}, {"message"}, {"sync", "status"}, {"health", "status"}, {"operationState", "message"},
}

// describe quotes what a status says is wrong. Of a stale status, it quotes only the conditions that are current.
func describe(object *unstructured.Unstructured, own conditions, stale bool) string {
	status := manifest.MapAt(object.Object, "status")
	var lines []string
	for _, path := range summaryFields {
		if value := manifest.StringAt(status, path...); value != "" && !stale {
			lines = append(lines, strings.Join(path, ".")+": "+value)
		}
	}
	// The Gateway API has conditions for each listener, and for each parent of a route.
	for _, part := range slices.Concat([]map[string]any{status}, manifest.MapsAt(status, "listeners"), manifest.MapsAt(status, "parents")) {
		for _, fields := range manifest.MapsAt(part, "conditions") {
			if c := newCondition(fields); c.isAbnormal() && (!stale || own.isCurrent(c)) && !slices.Contains(lines, c.String()) {
				lines = append(lines, c.String())
			}
		}
	}
	return joinLines(lines[:min(len(lines), maxDetailLines)]...)
}

func (c *condition) isAbnormal() bool {
	if abnormalWhenTrue.MatchString(c.kind) {
		return !c.isFalse() || failureReason.MatchString(c.reason)
	}
	return !c.isTrue()
}

func (c *condition) String() string {
	line := strings.TrimSuffix(c.kind+"="+c.status, "=")
	if c.reason != "" {
		line += " (" + c.reason + ")"
	}
	return strings.TrimSuffix(line+": "+c.message, ": ")
}

func joinLines(lines ...string) string { return strings.Trim(strings.Join(lines, "\n"), "\n") }
