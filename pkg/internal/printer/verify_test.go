package printer

import (
	"strings"
	"testing"

	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

func verifyRecord(failed []record.StageName, gaps ...record.StageName) *record.Record {
	rec := &record.Record{Command: "verify", DryRun: true, Outcome: record.Succeeded, Source: record.Source{Commit: "abc"}}
	for _, name := range []record.StageName{record.StageRender, record.StageDryRun, record.StageDiff, record.StageRollout, record.StageConfig} {
		stage := record.Stage{Name: name, Status: record.StatusPassed}
		for _, other := range failed {
			if other == name {
				stage.Status, stage.Error, rec.Outcome = record.StatusFailed, "trouble in "+string(name), record.Failed
			}
		}
		rec.Stages = append(rec.Stages, stage)
	}
	rec.Notes = []record.Note{{Stage: record.StageConfig, Message: "a warning is no gap"}}
	for _, stage := range gaps {
		rec.Notes = append(rec.Notes, record.Note{Stage: stage, NotChecked: true, Message: "a gap"})
	}
	return rec
}

func TestALayerAgreesOnlyIfAllOfItWasChecked(t *testing.T) {
	for name, test := range map[string]struct {
		rec             *record.Record
		layers, verdict string
	}{
		"no gap":               {verifyRecord(nil), "agrees, agrees, agrees", "agrees"},
		"a gap in the dry-run": {verifyRecord(nil, record.StageDryRun), "partly checked, agrees, agrees", "partly checked"},
		"a value not read":     {verifyRecord(nil, record.StageConfig), "agrees, agrees, partly checked", "partly checked"},
		"Pods not found":       {verifyRecord(nil, record.StageRollout), "agrees, partly checked, partly checked", "partly checked"},
		"two layers disagree, one with a gap": {
			verifyRecord([]record.StageName{record.StageDiff, record.StageConfig}, record.StageConfig),
			"DISAGREES, agrees, DISAGREES", "disagrees at API, Process",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var verdicts []string
			for _, row := range layersSection(test.rec).Rows {
				verdicts = append(verdicts, row[1].text)
			}
			if got, want := strings.Join(verdicts, ", "), "agrees, agrees, "+test.layers+", not checked"; got != want {
				t.Errorf("the layers are %q, want %q", got, want)
			}
			for view, output := range recordViews(t, test.rec) {
				if !strings.Contains(output, "verify: "+test.verdict) || strings.Contains(output, "preview") {
					t.Errorf("the %s view does not give the verdict %q:\n%s", view, test.verdict, output)
				}
				for _, stage := range test.rec.Stages {
					if !strings.Contains(output, stage.Error) {
						t.Errorf("the %s view lacks %q", view, stage.Error)
					}
				}
			}
		})
	}
}
