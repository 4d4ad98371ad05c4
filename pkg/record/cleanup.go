package record

// Cleanup is what became of one generated ConfigMap or Secret.
type Cleanup struct {
	Kind      string        `json:"kind"`
	Namespace string        `json:"namespace"`
	Name      string        `json:"name"`
	Action    CleanupAction `json:"action"`
	Reason    string        `json:"reason"`
	// Content is kept for a deleted ConfigMap, so that it can be restored. A Secret never has it.
	Content *ConfigMapContent `json:"content,omitempty"`
}

// CleanupAction is what clean-up did with an object.
type CleanupAction string

// The actions of clean-up.
const (
	Deleted  CleanupAction = "deleted"
	Kept     CleanupAction = "kept"
	Restored CleanupAction = "restored"
	// ToDelete is a deletion that the server has not confirmed: a dry-run's, or one that was cut short.
	ToDelete CleanupAction = "to-delete"
	// ToRestore is what a dry-run would restore.
	ToRestore   CleanupAction = "to-restore"
	NotRestored CleanupAction = "not-restored"
)

// ConfigMapContent is all that it takes to create a ConfigMap again.
type ConfigMapContent struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Immutable   bool              `json:"immutable,omitempty"`
	Data        map[string]string `json:"data,omitempty"`
	BinaryData  map[string][]byte `json:"binaryData,omitempty"`
}
