package manifest

// Owned is one entry in the list of what a release owns. An object is listed before its first write, and stays
// listed until it is gone, so that no failed run makes kz forget it.
type Owned struct {
	Ref
	// UID is empty until the server has confirmed the first write.
	UID string `json:"uid,omitempty"`
	// Generated is true when kustomize gave the name a hash suffix.
	Generated bool `json:"generated,omitempty"`
	// Rendered is true while the overlay, as last shipped, holds the object.
	Rendered bool `json:"rendered,omitempty"`
	// Bare is true for an object that declares nothing but its name. The server lists no manager for such an apply,
	// so only this entry says whose it is.
	Bare bool `json:"bare,omitempty"`
	// AdoptedIn is the revision that took the object over, if it was in the cluster before the release wrote it.
	AdoptedIn int `json:"adoptedIn,omitempty"`
	// HookDigest is set for a hook. It is the [Digest] of the hook as last rendered, whether it ran or not.
	HookDigest string `json:"hookDigest,omitempty"`
	// RenderDigest and LiveDigest are the [Digest] of what kz last applied, and of the object that it gave.
	// LiveDigest is empty if the release has never written the object.
	RenderDigest string `json:"renderDigest,omitempty"`
	LiveDigest   string `json:"liveDigest,omitempty"`
}
