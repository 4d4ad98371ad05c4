package lint

import (
	"regexp"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Review is what is wrong with some overlays.
type Review struct {
	// Overlays are all that were checked.
	Overlays []string `json:"-"`
	// Findings has each finding once, however many of the overlays share its file.
	Findings []Shared `json:"findings"`
	// Failures are the overlays that could not be rendered or checked.
	Failures []Failure `json:"failures,omitempty"`

	places map[record.Finding]int
}

// Shared is a finding with the overlays that have it. Its text is that of the first.
type Shared struct {
	record.Finding
	Overlays []string `json:"overlays,omitempty"`
}

// Failure is why an overlay could not be checked. File and Line are where the cause is, if that is known.
type Failure struct {
	Overlay string `json:"overlay"`
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
}

// Verdict is what is wrong with one overlay. It is small, so that many can be kept.
type Verdict struct {
	Overlay  string
	Findings []record.Finding
	Failure  *Failure
	// Renamed has what [Renames] returns.
	Renamed map[string]string
}

// Renames maps each name that a render gave an object to the one that it was declared with, and each namespace to none.
func Renames(render *trace.Trace) map[string]string {
	renamed := map[string]string{}
	for _, object := range render.Output {
		for _, namespace := range object.Namespaces() {
			renamed[namespace] = ""
		}
	}
	for _, object := range render.Output {
		names := object.Names()
		for _, name := range names {
			renamed[name] = names[0]
		}
	}
	return renamed
}

// NewReview gathers the verdicts on some overlays.
func NewReview(verdicts []Verdict) *Review {
	r := &Review{Findings: []Shared{}, places: map[record.Finding]int{}}
	for _, verdict := range verdicts {
		r.Overlays = append(r.Overlays, verdict.Overlay)
		for _, finding := range verdict.Findings {
			r.add(finding, verdict)
		}
		if verdict.Failure != nil {
			r.Failures = append(r.Failures, *verdict.Failure)
		}
	}
	return r
}

var objectName = regexp.MustCompile(`[\w-]+(\.[\w-]+)*`)

// add takes findings for the same if they differ only in the names that their overlays give the objects.
func (r *Review) add(finding record.Finding, of Verdict) {
	key := finding
	key.Fix, key.Message = "", objectName.ReplaceAllStringFunc(finding.Message, func(word string) string {
		if declared, renamed := of.Renamed[word]; renamed {
			return declared
		}
		return word
	})
	// An overlay may use a base twice, under two names. Each use keeps its finding.
	for i, known := r.places[key]; known; i, known = r.places[key] {
		shared := &r.Findings[i]
		if shared.Overlays[len(shared.Overlays)-1] != of.Overlay {
			shared.Overlays = append(shared.Overlays, of.Overlay)
			return
		} else if shared.Finding == finding {
			return
		}
		key.Fix += "+"
	}
	r.places[key], r.Findings = len(r.Findings), append(r.Findings, Shared{finding, []string{of.Overlay}})
}

// Fails reports whether an overlay has failed, or has a finding that [Fails].
func (r *Review) Fails(strict bool) bool {
	return len(r.Failures) > 0 || slices.ContainsFunc(r.Findings, func(shared Shared) bool { return Fails(shared.Finding, strict) })
}

// Fails reports whether a finding fails a check. With strict, a warning does too.
func Fails(finding record.Finding, strict bool) bool {
	return finding.Blocks() || strict && finding.Allowed == ""
}
