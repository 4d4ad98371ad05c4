package record

import "time"

// Object is what the run did, or would do, to one object.
type Object struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
	UID        string `json:"uid"`
	// Applied is true once the server has confirmed the write or the deletion.
	Applied bool `json:"applied"`
	// InDoubt is true while a write may have reached the server without kz having seen the reply.
	InDoubt bool   `json:"inDoubt,omitempty"`
	Action  Action `json:"action"`
	// Supersedes names the generated object whose place this one takes. Changes are then against that one.
	Supersedes string   `json:"supersedes,omitempty"`
	Changes    []Change `json:"changes"`
	Risks      []string `json:"risks"`
	// Restart is true for a workload that --restart-stale rolls, or in a plan would roll.
	Restart bool `json:"restart,omitempty"`
	// Unowned is true for a namespace that --create-namespace makes. It is no part of the release.
	Unowned bool `json:"unowned,omitempty"`
	// LiveDigest identifies the live content that the changes were worked out against, Secret values masked.
	LiveDigest string `json:"liveDigest,omitempty"`
}

// Action is what happens to an object.
type Action string

// The actions on an object.
const (
	Create    Action = "create"
	Update    Action = "update"
	Unchanged Action = "unchanged"
	Replace   Action = "replace"
	// Prune deletes an object, because it left the overlay or the release is being deleted.
	Prune Action = "prune"
)

// Change is one field's old and new value. From is empty for an added field, and To for a removed one.
// An empty string as a value is written `""`.
type Change struct {
	Path string `json:"path"`
	From string `json:"from"`
	To   string `json:"to"`
	// Manager last set the live value, at Time. Both are absent where that was the release itself.
	Manager string    `json:"manager,omitempty"`
	Time    time.Time `json:"time,omitzero"`
}

// Capacity is how much of one resource the release asks of a namespace.
type Capacity struct {
	Namespace string `json:"namespace"`
	// Resource is named as in a ResourceQuota.
	Resource string `json:"resource"`
	Before   string `json:"before"`
	After    string `json:"after"`
	// Peak includes the extra Pods of a rolling update.
	Peak string `json:"peak"`
	// Quota is the ResourceQuota that leaves the least room, and Available what it leaves for this release.
	Quota     string `json:"quota,omitempty"`
	Available string `json:"available,omitempty"`
	// Exceeded is true if Peak is more than is available.
	Exceeded bool `json:"exceeded,omitempty"`
}
