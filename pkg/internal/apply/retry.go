package apply

import (
	"context"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
)

// application is one call of [Writer.Apply]. A webhook may pass a dry-run and refuse the real write, until some other
// object exists. So a refusal is set aside, and judged between the steps.
type application struct {
	batch
	entries []*changeset.Entry

	mu       sync.Mutex
	refusals map[*changeset.Entry]error
}

func (a *application) write(ctx context.Context, entries []*changeset.Entry) error {
	return a.each(ctx, entries, func(ctx context.Context, entry *changeset.Entry) error {
		err := a.writer.write(ctx, entry)
		a.mu.Lock()
		defer a.mu.Unlock()
		if !kube.IsRefusal(err) || entry.Applied || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
			delete(a.refusals, entry)
			return err
		}
		a.refusals[entry] = err
		return errPostponed
	})
}

// retryRefused sends the refused entries whose cures are written, until they are accepted or their time is up.
// It fails at once for a refusal that nothing can cure.
func (a *application) retryRefused(ctx context.Context) error {
	isStillToCome := func(cure *changeset.Entry) bool { return cure.Pending() && a.refusals[cure] == nil }
	for start, pause := time.Now(), time.Duration(0); ; pause = min(pause+retryDelay, maxPollDelay) {
		var (
			due      []*changeset.Entry
			failures []error
		)
		for _, entry := range changeset.Filter(a.entries, func(entry *changeset.Entry) bool { return a.refusals[entry] != nil }) {
			refusal := a.refusals[entry]
			switch cures := entry.Cures(refusal, slices.Concat(a.entries, entry.Prerequisites)); {
			case slices.ContainsFunc(cures, isStillToCome):
			case len(cures) > 0 && time.Since(start) < changeset.CureDelay(refusal, cures, a.writer.Timeout):
				due = append(due, entry)
			default:
				failures = append(failures, &ObjectError{Object: entry.Ref, Source: entry.Source, Err: refusal})
			}
		}
		if len(failures) > 0 || len(due) == 0 {
			return a.stopFor(failures)
		}
		_ = kube.Sleep(ctx, pause) // The write reports an interruption.
		if err := a.write(ctx, due); err != nil {
			return err
		}
	}
}
