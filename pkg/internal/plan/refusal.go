package plan

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// Refusal is one reason why a change cannot be made.
type Refusal struct {
	Object      manifest.Ref
	Source      manifest.Position
	Cause, Next string
	// Permission is the right that the caller lacks, if that is the cause.
	Permission string
}

// RefusedError reports all that stands in the way of a change.
type RefusedError struct {
	Refusals []Refusal
}

// Err returns a [RefusedError], or nil if the plan can go ahead.
func (p *Plan) Err() error {
	if len(p.refusals) == 0 {
		return nil
	}
	return &RefusedError{Refusals: slices.Compact(p.refusals)}
}

func (e *RefusedError) Error() string {
	objects := map[manifest.Ref]bool{}
	permissions := map[string][]string{}
	var report strings.Builder
	for _, refusal := range e.Refusals {
		objects[refusal.Object] = true
		subject := refusal.Object.String()
		if refusal.Source.File != "" {
			subject += " (" + refusal.Source.String() + ")"
		}
		if refusal.Permission != "" {
			permissions[refusal.Permission] = append(permissions[refusal.Permission], subject)
			continue
		}
		fmt.Fprintf(&report, "\n  %s: %s\n    next: %s", subject, refusal.Cause, cmp.Or(refusal.Next, "correct it in the overlay"))
	}
	if len(permissions) > 0 {
		report.WriteString("\n  Missing permissions. You may not:")
		for _, permission := range slices.Sorted(maps.Keys(permissions)) {
			fmt.Fprintf(&report, "\n    %s, for %s", permission, manifest.Some(permissions[permission]))
		}
		report.WriteString("\n    next: ask for these rights, or take the objects out of the overlay")
	}
	return manifest.Count(len(objects), "object") + " refused" + report.String()
}

// Brief returns the first refusal on one line.
func (e *RefusedError) Brief() string {
	first := e.Refusals[0]
	if first.Permission != "" {
		return "you may not " + first.Permission
	}
	return first.Object.String() + ": " + first.Cause
}

func (p *Plan) refuse(entry *changeset.Entry, cause, next string) {
	p.refusals = append(p.refusals, refusal(entry, cause, next))
}

func refusal(entry *changeset.Entry, cause, next string) Refusal {
	return Refusal{Object: entry.Ref, Source: entry.Source, Cause: cause, Next: next}
}

func serverRefusal(entry *changeset.Entry, err error) Refusal {
	refused := refusal(entry, causeOf(err), "")
	refused.Permission, _ = missingPermission(err)
	switch {
	case refused.Cause == fmt.Sprintf("namespaces %q not found", entry.Ref.Namespace):
		refused.Next = "pass --create-namespace, or add the namespace to the overlay"
	case strings.Contains(refused.Cause, "failed calling webhook"):
		refused.Next = "check that the webhook's service is up, and try again"
	case kube.IsSchemaMismatch(err):
		refused.Next = "check the field's spelling, place and type with 'kubectl explain " + entry.Resource.Resource + "'"
	}
	return refused
}

var (
	// The server opens with the object's name, which the report has already.
	preamble = regexp.MustCompile(`^(\S+ "[^"]*" is (invalid|forbidden): |.*?failed to create typed patch object \(.*?\): )`)
	denial   = regexp.MustCompile(`cannot (\w+) resource "([^"]+)" in API group "([^"]*)"( in the namespace "[^"]+")?`)
	// An unknown field in a patch is reported with the whole patched object, Secret values included.
	patchedObject = regexp.MustCompile(`(?s)^.*?patch: Invalid value: "(?:[^"\\]|\\.)*": `)
	// A mistyped value is quoted as the Go structure that held it.
	goValue = regexp.MustCompile(`&value\.valueUnstructured\{Value:(.*?)\}`)
)

func causeOf(err error) string {
	cause := goValue.ReplaceAllString(preamble.ReplaceAllString(patchedObject.ReplaceAllString(err.Error(), ""), ""), "$1")
	return strings.Join(strings.Fields(cause), " ")
}

// missingPermission tells a refusal by RBAC from one by admission. Both are HTTP 403.
func missingPermission(err error) (permission string, ok bool) {
	if err == nil {
		return "", false
	}
	match := denial.FindStringSubmatch(err.Error())
	if match == nil {
		return "", false
	}
	return match[1] + " " + strings.TrimSuffix(match[2]+"."+match[3], ".") + match[4], true
}
