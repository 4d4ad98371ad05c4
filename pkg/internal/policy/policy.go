// Package policy holds rendered objects to what a team has asked for: the optional policies and the assertions
// of kz.yaml. It also decides which findings are let through.
package policy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/settings"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Render is what the policies look at.
type Render struct {
	Objects []manifest.Object
	// Files are those that the render read. A stored manifest has none.
	Files []*trace.File
	// Traced are the same objects with the place of each value, if that is known.
	Traced []*trace.Object
}

// breach is a finding that does not know its rule yet.
type breach struct {
	at           manifest.Position
	message, fix string
	// warning is for what the user cannot edit, or need not.
	warning bool
}

func (b breach) of(rule string) record.Finding {
	finding := record.Finding{Rule: rule, Severity: record.SeverityError, File: b.at.File, Line: b.at.Line, Message: b.message, Fix: b.fix}
	if b.warning {
		finding.Severity = record.SeverityWarning
	}
	return finding
}

// checks has an entry for each of [settings.PolicyNames].
var checks = map[string]func(Render) []breach{
	"image-digest":      imageDigest,
	"resources":         resources,
	"no-cluster-scoped": noClusterScoped,
	"no-plain-secret":   noPlainSecret,
	"pinned-remote":     pinnedRemote,
}

// Check returns, by file and line, the findings of the policies that kz.yaml or --policy turn on, and of the assertions.
// An assertion that does not compile is a [settings.Error].
func Check(render Render, s settings.Settings, flags []string) ([]record.Finding, error) {
	wanted := slices.Clone(flags)
	for _, name := range flags {
		if !slices.Contains(settings.PolicyNames, name) {
			return nil, fmt.Errorf("--policy: unknown policy %q; %s", name, settings.Suggest(name, settings.PolicyNames))
		}
	}
	for _, policy := range s.Policies {
		wanted = append(wanted, policy.Name)
	}
	findings, err := checkAssertions(render.Objects, s.Assert)
	if err != nil {
		return nil, err
	}
	for _, name := range settings.PolicyNames {
		if slices.Contains(wanted, name) {
			for _, breach := range checks[name](render) {
				findings = append(findings, breach.of(name))
			}
		}
	}
	slices.SortStableFunc(findings, func(a, b record.Finding) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
	return findings, nil
}
