package change

import (
	"context"
	"slices"
	"time"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/apply"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

func (r *release) writer(timeout time.Duration) *apply.Writer {
	return &apply.Writer{Cluster: r.cluster, Release: r.home.Name, Timeout: timeout, Progress: r.Observer.Counted}
}

// tracked makes some writes and keeps the record true around them: while they are under way, each is in doubt.
func (p *preview) tracked(ctx context.Context, entries []*changeset.Entry, write func(context.Context, []*changeset.Entry) error) error {
	p.recordWrites(changeset.Filter(entries, (*changeset.Entry).Pending))
	err := p.save()
	if err == nil {
		err = write(ctx, entries)
	}
	p.recordWrites(nil)
	return err
}

func (p *preview) recordWrites(underWay []*changeset.Entry) {
	inDoubt := make(map[*changeset.Entry]bool, len(underWay))
	for _, entry := range underWay {
		inDoubt[entry] = true
	}
	for i, entry := range p.entries() {
		object := &p.record.Objects[i]
		object.Applied, object.InDoubt = entry.Applied, !entry.Applied && (entry.InDoubt || inDoubt[entry])
		if entry.Applied && entry.Result != nil {
			object.UID = string(entry.Result.GetUID())
		}
	}
}

func (s *shipment) apply(ctx context.Context) error {
	pending := changeset.Filter(s.plan.Entries, (*changeset.Entry).Pending)
	var err error
	if slices.ContainsFunc(s.entries(), func(entry *changeset.Entry) bool { return entry.Write }) {
		err = s.beginRevision(ctx)
	} else {
		err = s.checkState(ctx)
	}
	if err != nil {
		return err
	}
	return s.stage(ctx, record.StageApply, func() (string, error) {
		if err := s.tracked(ctx, pending, s.writer(s.options.Checks.Timeout).Apply); err != nil {
			s.warnOfHalfReplaced()
			return "", err
		}
		s.storeManifest(ctx)
		if written := changeset.Filter(s.plan.Entries, func(entry *changeset.Entry) bool { return entry.Applied }); len(written) > 0 {
			return manifest.Count(len(written), "object") + " written", nil
		}
		return "nothing to write", nil
	})
}

// warnOfHalfReplaced does not leave this to the error, since a signal or a lost lock takes the error's place.
func (s *shipment) warnOfHalfReplaced() {
	for _, entry := range s.plan.Entries {
		if entry.HalfReplaced {
			s.warnf(record.StageApply, "%s is deleted, and its replacement is not confirmed; run the command again to make it", entry.Ref)
		}
	}
}
