// Package record holds the evidence that kz leaves for each run: one JSON document that follows a change
// from its commit to the values inside every Pod. It never holds a Secret's value.
package record

import "time"

// SchemaV1 is the value of [Record.Schema] in the records that this version writes.
const SchemaV1 = "kz.record/v1"

// Record is what one run of a command saw and did.
type Record struct {
	Schema  string `json:"schema"`
	ID      string `json:"id"`
	Command string `json:"command"`
	// DryRun marks a preview. That of ship is a plan, which ship --plan accepts.
	DryRun      bool      `json:"dryRun,omitempty"`
	Outcome     Outcome   `json:"outcome"`
	ExitCode    int       `json:"exitCode"`
	FailedStage StageName `json:"failedStage"`
	// Error is why the run failed, inside a stage or outside them all.
	Error    string    `json:"error,omitempty"`
	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished,omitzero"`
	// Version is that of kz.
	Version string `json:"version"`

	Release Release `json:"release"`
	Actor   Actor   `json:"actor"`
	Cluster Cluster `json:"cluster"`
	Source  Source  `json:"source"`
	Render  Render  `json:"render"`

	Stages   []Stage    `json:"stages"`
	Findings []Finding  `json:"findings"`
	Objects  []Object   `json:"objects"`
	Capacity []Capacity `json:"capacity,omitempty"`
	Phases   []Phase    `json:"phases,omitempty"`
	Hooks    []Hook     `json:"hooks,omitempty"`
	Rollouts []Rollout  `json:"rollouts,omitempty"`
	Pods     []Pod      `json:"pods"`
	Probes   []Probe    `json:"probes"`
	Cleanup  []Cleanup  `json:"cleanup"`
	Problems []Problem  `json:"problems,omitempty"`
	Notes    []Note     `json:"notes,omitempty"`
}

// Outcome is how a run ended.
type Outcome string

// A record that still says Running after its process has gone belongs to a killed run.
const (
	Running     Outcome = "running"
	Succeeded   Outcome = "succeeded"
	Failed      Outcome = "failed"
	Interrupted Outcome = "interrupted"
)

// Release is one overlay in one cluster.
type Release struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Revision  int    `json:"revision"`
	// RolledBackTo is the revision that a rollback shipped again.
	RolledBackTo int `json:"rolledBackTo,omitempty"`
	// Only is config or image for a rollback that took back no more than that.
	Only string `json:"only,omitempty"`
	// UndoneBy is the ID of the record in which ship --rollback-on-failure took this revision back.
	UndoneBy string `json:"undoneBy,omitempty"`
	// Plan is the ID of the record that ship --plan was held to.
	Plan string `json:"plan,omitempty"`
}

// Actor is who ran the command, and why.
type Actor struct {
	// User is the name by which the API server knows them.
	User string `json:"user"`
	// Approver is as given on the command line. Nothing verifies it.
	Approver string `json:"approver"`
	Message  string `json:"message"`
}

// Cluster is where the run went.
type Cluster struct {
	Context string `json:"context"`
	Server  string `json:"server"`
	Version string `json:"version"`
}

// Source is the checkout that was rendered. Outside Git only Path is set.
type Source struct {
	Commit string `json:"commit"`
	Dirty  bool   `json:"dirty"`
	Path   string `json:"path"`
	// Remote is the repository's URL, without credentials.
	Remote string `json:"remote"`
}

// Render identifies the manifest.
type Render struct {
	Kustomize string `json:"kustomize"`
	// Digest is the SHA-256 of the rendered objects, with Secret values masked.
	Digest string `json:"digest"`
	// Seal lets a plan tell whether Secret values have changed. Its key is in the cluster, not in the record.
	Seal string `json:"seal,omitempty"`
	// Images were set on top of the overlay, by --image, --images-from or --keep-images.
	Images []Image `json:"images,omitempty"`
}

// Image replaces the overlay's image of that name.
type Image struct {
	Name string `json:"name"`
	Ref  string `json:"ref"`
}
