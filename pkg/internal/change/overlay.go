package change

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/lint"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/policy"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/redact"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/settings"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// OverlayOptions say which overlay to render, and what to hold it to.
type OverlayOptions struct {
	Dir   string
	Build render.Options
	// Policies and Allow add to those of kz.yaml.
	Policies, Allow []string
}

// Overlay is a rendered overlay, with what is wrong with it.
type Overlay struct {
	Objects  []manifest.Object
	Settings settings.Settings
	Findings []record.Finding
	// NotChecked says which rules could not be checked, if any.
	NotChecked string

	// output gives kustomize's bytes. It is nil for a manifest that was not rendered just now.
	output func() ([]byte, error)
}

// Render renders an overlay and checks it against the rules, the policies and kz.yaml. The redactor learns its
// Secrets. The overlay is never nil, as one that fails to render can have findings too.
func Render(options OverlayOptions, secrets *redact.Redactor) (*Overlay, error) {
	result, err := render.Build(options.Dir, options.Build)
	overlay := &Overlay{Findings: lint.Check(result.Trace), NotChecked: lint.NotChecked(result.Trace), output: result.YAML}
	if err == nil {
		overlay.Objects, err = result.Objects()
	}
	learn(secrets, overlay.Objects)
	if err == nil {
		overlay.Settings, err = settings.Load(options.Dir)
	}
	if err != nil {
		return overlay, &StageError{Stage: record.StageRender, Err: err}
	}

	breaches, err := policy.Check(policy.Render{Objects: overlay.Objects, Files: result.Trace.Files}, overlay.Settings, options.Policies)
	if err != nil {
		return overlay, mistake(err)
	}
	allowed, err := policy.Allow(append(overlay.Findings, breaches...), overlay.Settings.Allow, options.Allow, lint.Rules())
	if err != nil {
		return overlay, mistake(err)
	}
	overlay.Findings = allowed
	return overlay, nil
}

// mistake tells one in kz.yaml, which fails the render, from one in a flag.
func mistake(err error) error {
	if errors.As(err, new(*settings.Error)) {
		return &StageError{Stage: record.StageRender, Err: err}
	}
	return &usageError{err}
}

func learn(secrets *redact.Redactor, objects []manifest.Object) {
	for _, object := range objects {
		secrets.AddObject(object.Unstructured)
		secrets.AddName(object.GetKind() + " " + object.GetNamespace() + " " + object.GetName())
	}
}

// blocked returns an error if a finding stops the overlay from being shipped.
func (o *Overlay) blocked() error {
	var rules []string
	count := 0
	for _, finding := range o.Findings {
		if finding.Blocks() {
			count++
			rules = append(rules, "--allow "+finding.Rule)
		}
	}
	if count == 0 {
		return nil
	}
	slices.Sort(rules)
	return fmt.Errorf("the overlay has %s; mend that, or let it through with %s or in %s",
		manifest.Count(count, "error finding"), strings.Join(slices.Compact(rules), " "), settings.FileName)
}
