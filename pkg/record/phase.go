package record

import "time"

// Phase is a wave, or a set of hooks. It is done before the next begins. A run in one pass lists none.
type Phase struct {
	Name string `json:"name"`
	// Objects are those that the phase writes, each as Kind/name.
	Objects []string    `json:"objects,omitempty"`
	Status  StageStatus `json:"status"`
	Started time.Time   `json:"started,omitzero"`
	Seconds float64     `json:"seconds"`
}

// Hook is an object that is written at a set point of a ship, or not at all.
type Hook struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Annotation is the one that makes it a hook, with its value.
	Annotation string `json:"annotation"`
	// Runs is true if the run sets out to write the hook, and Reason says why or why not.
	Runs   bool   `json:"runs"`
	Reason string `json:"reason"`
	// Status is skipped for a hook that has not been written.
	Status StageStatus `json:"status"`
	// Deleted is true if its delete policy removed it afterwards.
	Deleted bool `json:"deleted,omitempty"`
}
