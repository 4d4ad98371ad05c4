package policy

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/settings"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

const unusedAllowRule = "allow-unused"

// Allow returns the findings with a reason set on those that kz.yaml or --allow let through, and after them a
// warning for each entry of kz.yaml that let none through. otherRules are the rules that this package does not know.
// An unknown rule in kz.yaml is a [settings.Error].
func Allow(findings []record.Finding, entries []settings.Allow, flags, otherRules []string) ([]record.Finding, error) {
	if err := checkRules(entries, flags, slices.Concat(otherRules, settings.PolicyNames, []string{assertRule, CiphertextRule, unusedAllowRule})); err != nil {
		return nil, err
	}
	findings = slices.Clone(findings)
	for _, entry := range entries {
		// Ciphertext is a finding only for the commands that reach a cluster.
		if entry.Rule != unusedAllowRule && entry.Rule != CiphertextRule && !slices.ContainsFunc(findings, func(f record.Finding) bool { return covers(entry, f) }) {
			findings = append(findings, breach{
				at:      entry.Position,
				message: fmt.Sprintf("no finding needs this allow entry for %s, and it would hide a new one", entry.Rule),
				fix:     "remove the entry, or correct its file, which is relative to " + settings.FileName,
				warning: true,
			}.of(unusedAllowRule))
		}
	}
	for i, finding := range findings {
		if j := slices.IndexFunc(entries, func(entry settings.Allow) bool { return covers(entry, finding) }); j >= 0 {
			findings[i].Allowed = cmp.Or(entries[j].Reason, "listed in "+entries[j].Position.String())
		} else if slices.Contains(flags, finding.Rule) {
			findings[i].Allowed = "--allow " + finding.Rule
		}
	}
	return findings, nil
}

func checkRules(entries []settings.Allow, flags, known []string) error {
	for _, rule := range flags {
		if !slices.Contains(known, rule) {
			return fmt.Errorf("--allow: unknown rule %q; %s", rule, settings.Suggest(rule, known))
		}
	}
	var mistakes settings.Mistakes
	for _, entry := range entries {
		if !slices.Contains(known, entry.Rule) {
			mistakes.Addf(entry.Position, "unknown rule %q; %s", entry.Rule, settings.Suggest(entry.Rule, known))
		}
	}
	return mistakes.Err()
}

func covers(entry settings.Allow, finding record.Finding) bool {
	if entry.Rule != finding.Rule {
		return false
	}
	return entry.File == "" || entry.File == finding.File && remoteAddress.MatchString(entry.File) ||
		samePath(filepath.Join(filepath.Dir(entry.Position.File), entry.File), finding.File)
}

// samePath copes with one path being absolute, or going through a link, and the other not.
func samePath(a, b string) bool {
	resolve := func(path string) string {
		absolute, _ := filepath.Abs(path)
		resolved, _ := filepath.EvalSymlinks(absolute)
		return cmp.Or(resolved, absolute, path)
	}
	return resolve(a) == resolve(b)
}
