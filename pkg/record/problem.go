package record

// Problem is a workload whose Pods hold stale config or could not start again, as audit found it.
// The stale values are in the record's Pods.
type Problem struct {
	Namespace string `json:"namespace"`
	// Workload is the top owner of the Pods, as Kind/name.
	Workload string `json:"workload"`
	// ManagedBy names the tool that deploys the workload, if its marks tell.
	ManagedBy string   `json:"managedBy,omitempty"`
	StalePods []string `json:"stalePods,omitempty"`
	// Missing lists what some of its Pods require, and does not exist.
	Missing []Missing `json:"missing,omitempty"`
	// Fix says what to do, and Command does it, or its first step.
	Fix     string `json:"fix"`
	Command string `json:"command,omitempty"`
}

// Missing is a ConfigMap, Secret or key without which some Pods could not start again.
type Missing struct {
	// Source is ConfigMap/name or Secret/name.
	Source string `json:"source"`
	// Key is empty if the whole source is missing.
	Key  string   `json:"key,omitempty"`
	Pods []string `json:"pods"`
}
