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

var policies = []struct {
	name  string
	check func(Render) []breach
}{
	{"image-digest", imageDigest},
	{"resources", resources},
	{"no-cluster-scoped", noClusterScoped},
	{"no-plain-secret", noPlainSecret},
	{"pinned-remote", pinnedRemote},
}

// Names returns the names of the policies, which are also those of their findings' rules.
func Names() []string {
	names := make([]string, len(policies))
	for i, policy := range policies {
		names[i] = policy.name
	}
	return names
}

// Check returns, by file and line, the findings of the policies that kz.yaml or --policy turn on, and of the assertions.
// An assertion that does not compile is a [settings.Error].
func Check(render Render, s settings.Settings, flags []string) ([]record.Finding, error) {
	wanted := slices.Clone(flags)
	for _, name := range flags {
		if !slices.Contains(Names(), name) {
			return nil, fmt.Errorf("--policy: unknown policy %q; %s", name, settings.Suggest(name, Names()))
		}
	}
	for _, policy := range s.Policies {
		wanted = append(wanted, policy.Name)
	}
	findings, err := checkAssertions(render.Objects, s.Assert)
	if err != nil {
		return nil, err
	}
	for _, policy := range policies {
		if slices.Contains(wanted, policy.name) {
			for _, breach := range policy.check(render) {
				findings = append(findings, breach.of(policy.name))
			}
		}
	}
	slices.SortStableFunc(findings, func(a, b record.Finding) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
	return findings, nil
}
