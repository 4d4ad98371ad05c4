package record

// Probe is the result of one probe of kz.yaml, over all the Pods that it asked.
type Probe struct {
	Name    string `json:"name"`
	Passed  bool   `json:"passed"`
	Message string `json:"message,omitempty"`
}
