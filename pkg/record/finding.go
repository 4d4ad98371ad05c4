package record

// Finding is something that a directive did not do, or a policy or assertion that an object breaks.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Message  string   `json:"message"`
	Fix      string   `json:"fix,omitempty"`
	// Allowed is the reason that the finding was let through, if it was.
	Allowed string `json:"allowed,omitempty"`
}

// Blocks reports whether the finding stops a release.
func (f Finding) Blocks() bool { return f.Severity == SeverityError && f.Allowed == "" }

// Severity says whether a finding stops a release.
type Severity string

// The severities of findings.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
)
