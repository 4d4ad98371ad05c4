// Package overlay is the one way in. A folder, plain manifests or a stored revision becomes objects, settings and findings.
package overlay

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/effective"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/lint"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/order"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/policy"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/probe"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/readiness"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/redact"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/settings"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/source"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Source says which overlay to load, and what to check it against.
type Source struct {
	// Dir is the overlay, or the first path of Manifests.
	Dir string
	// Manifests, if set, are read in place of a kustomization.
	Manifests *Manifests
	Images    Images
	Build     render.Options
	// Renders, if set, is shared with other loads of this source.
	Renders *Renders
	// Policies and Allow add to those of kz.yaml.
	Policies, Allow []string
	// Unordered treats hooks and waves as plain objects.
	Unordered bool
}

// Overlay is a set of objects to ship, with what is wrong with it.
type Overlay struct {
	Objects  []manifest.Object
	Settings settings.Settings
	// SettingsBroken is true if kz.yaml cannot be read. Not even the name of the release is then known.
	SettingsBroken bool
	Findings       []record.Finding
	// Images are those that were set on top of the overlay.
	Images []record.Image
	// Unordered is true if hooks and waves count as plain objects.
	Unordered bool
	// Checkout is where the overlay comes from. The caller sets it, since only some commands need to ask Git.
	Checkout source.Checkout
	// Render is kustomize's result. It is nil for objects that were not rendered just now.
	Render *render.Result

	digest digest
}

// FlagError is a mistake in a flag, not in the overlay.
type FlagError struct{ error }

func (e *FlagError) Unwrap() error { return e.error }

// Load renders an overlay and checks it against the rules, the policies and kz.yaml. The redactor learns its Secrets.
// The overlay is never nil: one that fails to render can still have findings and settings.
func Load(from Source, secrets *redact.Redactor) (*Overlay, error) {
	o, renderErr := Render(from, secrets)
	o.Findings = lint.Check(o.Render.Trace)
	var err error
	o.Settings, err = from.Settings()
	if o.SettingsBroken = err != nil; renderErr != nil || err != nil {
		return o, cmp.Or(renderErr, err)
	}
	if err := o.checkPolicies(from); err != nil {
		if !errors.As(err, new(*settings.Error)) {
			err = &FlagError{err}
		}
		return o, err
	}
	if slices.ContainsFunc(o.Findings, record.Finding.Blocks) {
		return o, nil // The findings are the likely cause of anything that is missing.
	}
	return o, errors.Join(
		readiness.Validate(o.Settings.Health, o.Objects), effective.Validate(o.Settings.Endpoints, o.Objects), probe.Validate(o.Settings.Probes, o.Objects),
	)
}

// Render returns an overlay's objects, and checks nothing. The redactor learns its Secrets. The overlay is never nil.
func Render(from Source, secrets *redact.Redactor) (*Overlay, error) {
	result, err := from.Renders.of(from)
	o := &Overlay{Render: result, Unordered: from.Unordered}
	if err != nil {
		return o, err
	}
	o.Images, err = from.Images.matched(result)
	return o, errors.Join(o.decode(secrets), err)
}

// Settings reads the source's kz.yaml, if it has one.
func (s Source) Settings() (settings.Settings, error) {
	if s.Manifests != nil && !s.Manifests.hasSettings() {
		return settings.Settings{}, nil
	}
	return settings.Load(s.Dir)
}

func (s Source) render() (*render.Result, error) {
	if s.Build.Images = s.Images.entries(); s.Manifests != nil {
		return s.Manifests.render(s.Build)
	}
	return render.Build(s.Dir, s.Build)
}

// Build is [Load] for a caller that prints kustomize's bytes. It succeeds whenever kustomize does, so it checks only
// the rules. It decodes the objects only if there is a finding, whose text could hold a Secret's value.
func Build(from Source, secrets *redact.Redactor) (*Overlay, error) {
	result, err := render.Build(from.Dir, from.Build)
	o := &Overlay{Render: result}
	if o.Findings = lint.Check(result.Trace); len(o.Findings) == 0 {
		return o, err
	}
	// Mistakes in kz.yaml are for 'check' to report.
	if loaded, err := settings.Load(from.Dir); err == nil {
		if allowed, err := policy.Allow(o.Findings, loaded.Allow, nil, otherRules()); err == nil {
			o.Findings = allowed[:len(o.Findings)]
		}
	}
	return o, errors.Join(err, o.decode(secrets))
}

func (o *Overlay) decode(secrets *redact.Redactor) (err error) {
	o.Objects, err = o.Render.Objects()
	learn(secrets, o.Objects)
	return err
}

func (o *Overlay) checkPolicies(from Source) error {
	traced := o.Render.Trace
	breaches, err := policy.Check(policy.Render{Objects: o.Objects, Files: traced.Files, Traced: traced.Output}, o.Settings, from.Policies)
	if err != nil {
		return err
	}
	if !from.Build.Keyless {
		breaches = append(breaches, policy.Ciphertext(traced.Output, from.Build.Decrypt)...)
	}
	if !o.Unordered {
		breaches = append(breaches, order.Findings(o.Objects, traced.Output)...)
	}
	findings, err := policy.Allow(slices.Concat(o.Findings, breaches), o.Settings.Allow, from.Allow, otherRules())
	if err == nil {
		o.Findings = findings
	}
	return err
}

// otherRules are those that kz.yaml may allow, beside the policies.
func otherRules() []string { return append(lint.Rules(), order.Rule) }

func learn(secrets *redact.Redactor, objects []manifest.Object) {
	for _, object := range objects {
		secrets.AddObject(object.Unstructured)
		secrets.AddName(object.GetKind() + " " + object.GetNamespace() + " " + object.GetName())
	}
}

// BlockedError reports the error findings of an overlay that has rendered.
type BlockedError struct {
	// Rules has the rule of each finding.
	Rules []string
}

func (e *BlockedError) Error() string {
	return fmt.Sprintf("the overlay has %s; fix that, or let it through with --allow %s or in %s", manifest.Count(len(e.Rules), "error finding"),
		strings.Join(slices.Compact(slices.Sorted(slices.Values(e.Rules))), " --allow "), settings.FileName)
}

// Blocked returns a [BlockedError] if a finding stops the overlay from being shipped.
func (o *Overlay) Blocked() error {
	var rules []string
	for _, finding := range o.Findings {
		if finding.Blocks() {
			rules = append(rules, finding.Rule)
		}
	}
	if len(rules) == 0 {
		return nil
	}
	return &BlockedError{Rules: rules}
}
