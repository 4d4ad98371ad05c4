// Package lint finds what the directives of a kustomize tree did not do, or did unasked. It has one file for each rule.
package lint

import (
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Check returns the findings of a render, by file and line. A render that failed can have some too.
func Check(*trace.Trace) []record.Finding { return nil }

// NotChecked says which rules could not be checked and why, or returns "" when all were.
func NotChecked(*trace.Trace) string { return "" }

// Rules returns the names of all rules.
func Rules() []string { return nil }
