package change

import (
	"context"
	"sync"

	"github.com/kubectl-kz/kubectl-kz/internal/heap"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/redact"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/parallel"
)

// sideBySide works on overlays with all processors, until one returns an error.
// Each gets a redactor of its own: one overlay's Secret must not blank out another's text.
func sideBySide[T, R any](ctx context.Context, overlays []T, work func(T, *redact.Redactor) (R, error)) ([]R, error) {
	// Each garbage collection passes over all shared bases, so their cost would grow with the square of the repository.
	const roomPerOverlay, mostRoom = 40 << 10, 160 << 20
	heap.Allow(min(len(overlays)*roomPerOverlay, mostRoom))
	results, err := untilInterrupted(ctx, func() (*[]R, error) {
		results := make([]R, len(overlays))
		return &results, parallel.Each(len(overlays), 1, func(i int) (err error) {
			if err = ctx.Err(); err == nil {
				results[i], err = work(overlays[i], &redact.Redactor{})
			}
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return *results, nil
}

// untilInterrupted waits for work that cannot be stopped, and leaves it behind if the context ends.
func untilInterrupted[T any](ctx context.Context, work func() (*T, error)) (*T, error) {
	if ctx.Err() != nil {
		return nil, ErrInterrupted
	}
	var (
		result *T
		err    error
	)
	done := make(chan struct{})
	go func() {
		defer close(done)
		result, err = work()
	}()
	select {
	case <-done:
		return result, err
	case <-ctx.Done():
		return nil, ErrInterrupted
	}
}

func allAtOnce[T any](items []T, do func(T)) {
	var running sync.WaitGroup
	for _, item := range items {
		running.Go(func() { do(item) })
	}
	running.Wait()
}
