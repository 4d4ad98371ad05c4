// Package pace starts [heap.Pace], just by being imported. A program that embeds kz keeps its own settings.
package pace

import "github.com/kubectl-kz/kubectl-kz/internal/heap"

//nolint:gochecknoinits // The packages that start after this one allocate enough for a collection before main.
func init() { heap.Pace() }
