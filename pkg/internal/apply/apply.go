// Package apply makes the writes and deletions of a plan.
package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// Writer writes for one release.
type Writer struct {
	Cluster *kube.Cluster
	Release string
	// Timeout is how long a deleted object may take to go.
	Timeout time.Duration
	// Progress, if set, hears of each entry that is done. It is called from many goroutines.
	Progress func(done, total int)
}

// ObjectError is a write that failed.
type ObjectError struct {
	Object manifest.Ref
	Source manifest.Position
	Err    error
}

func (e *ObjectError) Error() string {
	if e.Source.File == "" {
		return fmt.Sprintf("%s: %v", e.Object, e.Err)
	}
	return fmt.Sprintf("%s (%s): %v", e.Object, e.Source, e.Err)
}

func (e *ObjectError) Unwrap() error { return e.Err }

// StoppedError reports writes that ended part-way.
type StoppedError struct {
	Done, Total int
	Failures    []error
}

func (e *StoppedError) Error() string {
	var report strings.Builder
	fmt.Fprintf(&report, "stopped after %d of %s", e.Done, manifest.Count(e.Total, "object"))
	for _, failure := range e.Failures {
		fmt.Fprintf(&report, "\n  %v", failure)
	}
	return report.String() + "\n    next: run the command again; it goes on from what the cluster then holds"
}

func (e *StoppedError) Unwrap() []error { return e.Failures }

// Apply writes the pending entries in dependency order, and notes in each what became of it.
func (w *Writer) Apply(ctx context.Context, entries []*changeset.Entry) error {
	return w.inSteps(ctx, steps(changeset.Filter(entries, (*changeset.Entry).Pending)), w.write)
}

// inSteps handles the entries of a step in parallel. After a failure it lets those under way end, and starts no more.
func (w *Writer) inSteps(ctx context.Context, steps [][]*changeset.Entry, do func(context.Context, *changeset.Entry) error) error {
	var (
		done    atomic.Int64
		stopped atomic.Bool
		total   int
	)
	for _, step := range steps {
		total += len(step)
	}
	for _, step := range steps {
		results := make([]error, len(step))
		kube.Each(step, func(i int, entry *changeset.Entry) {
			if stopped.Load() || ctx.Err() != nil {
				return
			}
			if err := do(ctx, entry); err != nil {
				stopped.Store(true)
				results[i] = &ObjectError{Object: entry.Ref, Source: entry.Source, Err: err}
			} else if count := done.Add(1); w.Progress != nil {
				w.Progress(int(count), total)
			}
		})
		failures := slices.DeleteFunc(results, func(err error) bool { return err == nil || errors.Is(err, context.Canceled) })
		if ctx.Err() != nil {
			failures = append(failures, context.Cause(ctx))
		}
		if len(failures) > 0 {
			return &StoppedError{Done: int(done.Load()), Total: total, Failures: failures}
		}
	}
	return nil
}

func (w *Writer) manager() string { return manifest.Manager(w.Release) }
