package printer

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/lint"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// The parts of SARIF 2.1.0 that a review needs.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name    string      `json:"name"`
				Version string      `json:"version"`
				Rules   []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		Results []sarifResult `json:"results"`
	}
	sarifRule struct {
		ID string `json:"id"`
	}
	sarifResult struct {
		RuleID  string          `json:"ruleId"`
		Level   record.Severity `json:"level"`
		Message struct {
			Text string `json:"text"`
		} `json:"message"`
		Locations    []sarifLocation    `json:"locations"`
		Suppressions []sarifSuppression `json:"suppressions,omitempty"`
	}
	sarifLocation struct {
		PhysicalLocation struct {
			ArtifactLocation struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region,omitzero"`
		} `json:"physicalLocation"`
	}
	sarifSuppression struct {
		Kind          string `json:"kind"`
		Justification string `json:"justification"`
	}
)

// ReviewSARIF prints a review for code scanning.
func (p *Printer) ReviewSARIF(review *lint.Review, version string) {
	run := sarifRun{Results: []sarifResult{}}
	driver := &run.Tool.Driver
	driver.Name, driver.Version, driver.Rules = "kubectl-kz", version, []sarifRule{}
	for _, finding := range asFindings(review) {
		if rule := (sarifRule{ID: finding.Rule}); !slices.Contains(driver.Rules, rule) {
			driver.Rules = append(driver.Rules, rule)
		}
		run.Results = append(run.Results, newSARIFResult(finding))
	}
	p.JSON(sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{run}})
}

func newSARIFResult(finding record.Finding) sarifResult {
	result := sarifResult{RuleID: finding.Rule, Level: finding.Severity, Locations: make([]sarifLocation, 1)}
	// In a message, [text](address) would be a link.
	result.Message.Text = strings.ReplaceAll(withFix(finding), "](", `\](`)
	place := &result.Locations[0].PhysicalLocation
	place.ArtifactLocation.URI, place.Region.StartLine = finding.File, finding.Line
	if !strings.Contains(finding.File, "://") {
		place.ArtifactLocation.URI = (&url.URL{Path: filepath.ToSlash(finding.File)}).String()
	}
	if finding.Allowed != "" {
		result.Suppressions = []sarifSuppression{{Kind: "external", Justification: finding.Allowed}}
	}
	return result
}
