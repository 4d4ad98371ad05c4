package record

import "time"

// Stage is one step of the chain.
type Stage struct {
	Name    StageName   `json:"name"`
	Status  StageStatus `json:"status"`
	Started time.Time   `json:"started,omitzero"`
	Seconds float64     `json:"seconds"`
	// Summary is what the stage found, or why it was skipped, in a few words.
	Summary string `json:"summary,omitempty"`
	Error   string `json:"error"`
}

// StageName names a step of the chain.
type StageName string

// The stages, in the order in which they run.
const (
	StageRender  StageName = "render"
	StageDryRun  StageName = "dry-run"
	StageDiff    StageName = "diff"
	StageApply   StageName = "apply"
	StageRollout StageName = "rollout"
	StageConfig  StageName = "config"
	StageProbes  StageName = "probes"
	StageCleanup StageName = "cleanup"
)

// StageStatus is how a stage ended.
type StageStatus string

// StatusRunning appears only in a record whose outcome is [Running].
const (
	StatusRunning StageStatus = "running"
	StatusPassed  StageStatus = "passed"
	StatusFailed  StageStatus = "failed"
	StatusSkipped StageStatus = "skipped"
)

// Note is something that did not stop the run, but that a reader should know.
type Note struct {
	Stage StageName `json:"stage"`
	// NotChecked sets what kz could not look at apart from what it saw and warns of.
	NotChecked bool   `json:"notChecked,omitempty"`
	Message    string `json:"message"`
}
