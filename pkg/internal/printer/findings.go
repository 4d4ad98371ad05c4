package printer

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/lint"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// failureRule is the rule under which a machine-readable review lists an overlay that could not be checked.
const failureRule = "render-failed"

// mostOverlays is how many overlays the text of a finding names. JSON has them all.
const mostOverlays = 20

// Findings prints each finding with its fix.
func (p *Printer) Findings(findings []record.Finding) {
	for _, finding := range findings {
		severity := word(finding.Severity)
		if finding.Allowed != "" {
			severity = yellow.of("allowed")
		}
		p.Linef("%s: %s: %s [%s]", manifest.Position{File: finding.File, Line: finding.Line}, severity, finding.Message, finding.Rule)
		if finding.Fix != "" && finding.Allowed == "" {
			p.Linef("    fix: %s", finding.Fix)
		}
	}
}

// Review prints what is wrong with some overlays, and a line that sums it up.
func (p *Printer) Review(review *lint.Review) {
	p.problems(review)
	p.Linef("%s checked: %s", manifest.Count(len(review.Overlays), "overlay"), countFindings(review))
}

func (p *Printer) problems(review *lint.Review) {
	for _, shared := range review.Findings {
		if p.Findings([]record.Finding{shared.Finding}); len(shared.Overlays) > 0 {
			p.Linef("    in %s", manifest.List(shared.Overlays, mostOverlays))
		}
	}
	for _, failure := range groupFailures(review) {
		first, rest, _ := strings.Cut(placedMessage(failure.Finding), "\n")
		p.Linef("%s: %s: %s", manifest.List(failure.Overlays, mostOverlays), red.of("failed"), first)
		p.Block("", rest)
	}
}

// groupFailures returns each cause of a failure once, as a finding.
func groupFailures(review *lint.Review) []lint.Shared {
	verdicts := make([]lint.Verdict, len(review.Failures))
	for i, failure := range review.Failures {
		verdicts[i] = lint.Verdict{Overlay: failure.Overlay, Findings: []record.Finding{
			{Rule: failureRule, Severity: record.SeverityError, File: failure.File, Line: failure.Line, Message: failure.Message},
		}}
	}
	return lint.NewReview(verdicts).Findings
}

func placedMessage(finding record.Finding) string {
	if finding.File == "" {
		return finding.Message
	}
	return manifest.Position{File: finding.File, Line: finding.Line}.String() + ": " + finding.Message
}

func countFindings(review *lint.Review) string {
	counts := map[string]int{}
	for _, finding := range review.Findings {
		if finding.Allowed != "" {
			counts["allowed finding"]++
		} else {
			counts[string(finding.Severity)]++
		}
	}
	counts["failure"] = len(review.Failures)
	var parts []string
	for _, noun := range []string{"failure", string(record.SeverityError), string(record.SeverityWarning), "allowed finding"} {
		if counts[noun] > 0 {
			parts = append(parts, manifest.Count(counts[noun], noun))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "no findings")
}

// asFindings returns all that a review has to say as findings, for formats that know nothing else.
func asFindings(review *lint.Review) []lint.Shared {
	failures := groupFailures(review)
	for i := range failures {
		if failures[i].File = cmp.Or(failures[i].File, failures[i].Overlays[0]); len(review.Overlays) == 1 {
			failures[i].Overlays = nil
		}
	}
	return slices.Concat(review.Findings, failures)
}

func withFix(finding record.Finding) string {
	if finding.Fix == "" {
		return finding.Message
	}
	return finding.Message + "\nFix: " + finding.Fix
}

func withOverlays(message string, overlays []string) string {
	if len(overlays) == 0 {
		return message
	}
	return message + "\nOverlays: " + manifest.List(overlays, mostOverlays)
}

// ReviewGitHub prints a review as commands of a GitHub workflow, which shows each at its line.
func (p *Printer) ReviewGitHub(review *lint.Review) {
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	for _, finding := range asFindings(review) {
		level, message := string(finding.Severity), withFix(finding.Finding)
		if finding.Allowed != "" {
			level, message = "notice", finding.Message+"\nAllowed: "+finding.Allowed
		}
		place := "file=" + property.Replace(filepath.ToSlash(finding.File))
		if finding.Line > 0 {
			place += fmt.Sprintf(",line=%d", finding.Line)
		}
		p.writeAsIs(p.sprintf("::%s %s,title=%s::%s\n", level, place, property.Replace(finding.Rule), data.Replace(withOverlays(message, finding.Overlays))))
	}
}
