package lint

import "github.com/kubectl-kz/kubectl-kz/pkg/record"

// Review is what is wrong with some overlays.
type Review struct {
	// Findings has each finding once, however many of the overlays share its file.
	Findings []record.Finding `json:"findings"`
	// Failures are the overlays that could not be rendered or checked.
	Failures []Remark `json:"failures,omitempty"`
	// NotChecked are the overlays on which not every rule ran.
	NotChecked []Remark `json:"notChecked,omitempty"`
}

// Remark is something said of a whole overlay. File and Line are where its cause is, if that is known.
type Remark struct {
	Overlay string `json:"overlay"`
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
}
