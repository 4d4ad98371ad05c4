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

// The rules under which a machine-readable review lists what is no finding.
const (
	failureRule    = "render-failed"
	notCheckedRule = "not-checked"
)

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
func (p *Printer) Review(review *lint.Review, overlays int) {
	p.Findings(review.Findings)
	for _, remark := range review.NotChecked {
		p.Linef("%s: %s: %s", remark.Overlay, yellow.of("not checked"), remark.Message)
	}
	for _, failure := range review.Failures {
		message := failure.Message
		if failure.File != "" {
			message = manifest.Position{File: failure.File, Line: failure.Line}.String() + ": " + message
		}
		first, rest, _ := strings.Cut(message, "\n")
		p.Linef("%s: %s: %s", failure.Overlay, red.of("failed"), first)
		p.Block("", rest)
	}
	p.Linef("%s checked: %s", manifest.Count(overlays, "overlay"), countFindings(review))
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
func asFindings(review *lint.Review) []record.Finding {
	findings := slices.Clone(review.Findings)
	add := func(rule string, severity record.Severity, remarks []lint.Remark) {
		for _, remark := range remarks {
			findings = append(findings, record.Finding{
				Rule: rule, Severity: severity, File: cmp.Or(remark.File, remark.Overlay), Line: remark.Line, Message: remark.Message,
			})
		}
	}
	add(failureRule, record.SeverityError, review.Failures)
	add(notCheckedRule, record.SeverityWarning, review.NotChecked)
	return findings
}

func withFix(finding record.Finding) string {
	if finding.Fix == "" {
		return finding.Message
	}
	return finding.Message + "\nFix: " + finding.Fix
}

// ReviewGitHub prints a review as commands of a GitHub workflow, which shows each at its line.
func (p *Printer) ReviewGitHub(review *lint.Review) {
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	for _, finding := range asFindings(review) {
		level, message := string(finding.Severity), withFix(finding)
		if finding.Allowed != "" {
			level, message = "notice", finding.Message+"\nAllowed: "+finding.Allowed
		}
		place := "file=" + property.Replace(filepath.ToSlash(finding.File))
		if finding.Line > 0 {
			place += fmt.Sprintf(",line=%d", finding.Line)
		}
		p.writeAsIs(p.sprintf("::%s %s,title=%s::%s\n", level, place, property.Replace(finding.Rule), data.Replace(message)))
	}
}
