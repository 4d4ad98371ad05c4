package record

// Pod is what one Pod ran with.
type Pod struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	UID       string `json:"uid"`
	// Workload is the rendered object that the Pod belongs to, as Kind/name. In an audit it is the top owner.
	Workload   string      `json:"workload"`
	Containers []Container `json:"containers"`
}

// Container is what one container ran with.
type Container struct {
	Name    string `json:"name"`
	ImageID string `json:"imageID"`
	// Image is as the Pod's spec names it.
	Image string `json:"image,omitempty"`
	// ContainerID changes with each restart.
	ContainerID string   `json:"containerID,omitempty"`
	Config      []Config `json:"config"`
}

// Config is the verdict on one value that a container takes from a ConfigMap or Secret.
type Config struct {
	// Source is ConfigMap/name or Secret/name.
	Source   string   `json:"source"`
	Key      string   `json:"key"`
	Via      Via      `json:"via"`
	Verdict  Verdict  `json:"verdict"`
	Evidence Evidence `json:"evidence"`
	// Target is the variable, file or reply field that carries the value.
	Target string `json:"target,omitempty"`
	// Expected and Found are set for a stale value, and masked for a Secret's.
	Expected string `json:"expected,omitempty"`
	Found    string `json:"found,omitempty"`
	// Reason says why the value is stale or unknown.
	Reason string `json:"reason,omitempty"`
	// Holds is an opaque mark of the value that the container holds, by which a later run can infer its verdict.
	// For a Secret it comes from the object's UID and resourceVersion, never from the value.
	Holds string `json:"holds,omitempty"`
}

// Via is how a value reaches a container.
type Via string

// The ways in which a value reaches a container.
const (
	ViaEnv      Via = "env"
	ViaVolume   Via = "volume"
	ViaSubPath  Via = "subPath"
	ViaEndpoint Via = "endpoint"
)

// Verdict says whether a container holds the declared value.
type Verdict string

// The verdicts on a value.
const (
	Current Verdict = "current"
	Stale   Verdict = "stale"
	Unknown Verdict = "unknown"
)

// Evidence is what a verdict rests on.
type Evidence string

// The kinds of evidence.
const (
	// Observed values were read in the container, or from the app's own endpoint.
	Observed Evidence = "observed"
	// Inferred values follow from what the API server knows.
	Inferred   Evidence = "inferred"
	NoEvidence Evidence = "none"
)
