package record

// Rollout is how far one object got.
type Rollout struct {
	Kind      string       `json:"kind"`
	Namespace string       `json:"namespace"`
	Name      string       `json:"name"`
	State     RolloutState `json:"state"`
	Message   string       `json:"message"`
}

// RolloutState is the verdict on one object's rollout.
type RolloutState string

// The states of a rollout.
const (
	RolloutWaiting RolloutState = "waiting"
	RolloutDone    RolloutState = "done"
	RolloutFailed  RolloutState = "failed"
)
