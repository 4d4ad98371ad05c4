package change

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/rollback"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/settings"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// RollbackOptions are the choices of rollback.
type RollbackOptions struct {
	ShipOptions
	// To is the revision to return to. Zero means the last good one before the current one.
	To   int
	Only rollback.Axis
}

// reversal is a shipment whose manifest comes from the cluster, not from an overlay.
type reversal struct {
	*shipment
	to   int
	only rollback.Axis

	history []*record.Record
	// revisions are those whose manifests are stored, oldest first.
	revisions []int
}

// Rollback takes an earlier revision through the whole chain. The report is nil only if the record could not be opened.
func Rollback(ctx context.Context, env Env, options RollbackOptions) (*Report, error) {
	s, err := env.beginShipment(ctx, "rollback", options.ShipOptions)
	if err != nil {
		return nil, err
	}
	if _, err := s.locate(ctx, options.Target); err != nil {
		return s.finish(ctx, err)
	}
	return (&reversal{shipment: s, to: options.To, only: options.Only}).run(ctx)
}

func (r *reversal) run(ctx context.Context) (*Report, error) {
	r.options.Name = r.home.Name
	err := r.stage(ctx, record.StageRender, func() (string, error) {
		if err := inOrder(ctx, r.survey, r.recall); err != nil {
			return "", &usageError{err}
		}
		return fmt.Sprintf("%s, from revision %d", manifest.Count(len(r.overlay.Objects), "object"), r.to), nil
	})
	if err != nil {
		return r.finish(ctx, err)
	}
	return r.deliver(ctx)
}

// survey reads what the release has stored, and settles which revision to return to.
func (r *reversal) survey(ctx context.Context) (err error) {
	if r.history, err = r.release.history(ctx); err != nil {
		return err
	}
	if r.revisions, err = r.home.Revisions(ctx); err != nil {
		return readFailure(r.cluster, err)
	}
	switch {
	case r.state.Version == "":
		return r.noSuchRelease()
	case r.to == 0:
		if r.to, err = rollback.DefaultTarget(r.history, r.revisions, r.state.Revision, r.state.LastGood); err != nil {
			return fmt.Errorf("release %s: %w; %s", r.home.Name, err, r.choices())
		}
	case !slices.Contains(r.revisions, r.to):
		return fmt.Errorf("revision %d of release %s is not stored; %s", r.to, r.home.Name, r.choices())
	}
	r.record.Release.RolledBackTo, r.record.Release.Only = r.to, string(r.only)
	for _, rec := range r.history {
		if rec.Release.Revision == r.to && rec.Outcome != record.Succeeded {
			r.warnf(record.StageRender, "revision %d did not succeed; 'kubectl kz show %s' says why", r.to, rec.ID)
		}
	}
	for _, warning := range rollback.Irreversible(r.history, r.to) {
		r.warnf(record.StageRender, "%s", warning)
	}
	return nil
}

func (r *reversal) choices() string {
	if len(r.revisions) == 0 {
		return "ship an earlier commit instead"
	}
	numbers := make([]string, len(r.revisions))
	for i, number := range r.revisions {
		numbers[i] = strconv.Itoa(number)
	}
	return "choose one of " + strings.Join(numbers, ", ") + " with --to, or ship an earlier commit"
}

// recall makes the overlay to ship from the target revision and the newest one.
func (r *reversal) recall(ctx context.Context) error {
	target, source, err := r.load(ctx, r.to)
	if err != nil {
		return err
	}
	current, currentSource, err := r.load(ctx, slices.Max(r.revisions))
	switch {
	case err != nil && r.only != rollback.Everything:
		return err
	case err != nil:
		// A run that was killed may have stored only part of its manifest, and is a likely one to roll back.
		current = target
	case r.only != rollback.Everything:
		// The mixture is no commit's content.
		target.Settings, source, source.Dirty = current.Settings, currentSource, currentSource.Commit != ""
	}

	overlay := &Overlay{Settings: target.Settings}
	// These two say how the release is run now, not what an old revision must pass.
	overlay.Settings.HistoryLimit = current.Settings.HistoryLimit
	overlay.Settings.RestartStale = overlay.Settings.RestartStale || current.Settings.RestartStale
	overlay.Settings.Probes = r.trustedProbes(target.Settings.Probes)
	var warnings []string
	overlay.Objects, warnings = rollback.Manifest(current.Objects, target.Objects, r.only)
	for _, warning := range warnings {
		r.warnf(record.StageRender, "%s", warning)
	}
	r.record.Source = source
	r.use(overlay)
	return nil
}

func (r *reversal) load(ctx context.Context, number int) (*Overlay, record.Source, error) {
	revision, err := r.home.Revision(ctx, number)
	if err != nil {
		return nil, record.Source{}, fmt.Errorf("%w; %s", err, r.choices())
	}
	learn(r.Secrets, revision.Objects)
	// Commands run in the file's folder.
	file := filepath.Join(r.options.Dir, fmt.Sprintf("%s@%d", settings.FileName, number))
	stored, err := settings.Parse(file, revision.Settings)
	return &Overlay{Objects: revision.Objects, Settings: stored}, revision.Source, err
}

// trustedProbes drops each command that the user's own kz.yaml lacks. Otherwise whoever may write a ConfigMap
// could run a program on this machine.
func (r *reversal) trustedProbes(stored []settings.Probe) []settings.Probe {
	var own settings.Settings
	if r.options.Dir != "" {
		own, _ = settings.Load(r.options.Dir) // One that is broken vouches for nothing.
	}
	return slices.DeleteFunc(slices.Clone(stored), func(probe settings.Probe) bool {
		vouched := slices.ContainsFunc(own.Probes, func(ours settings.Probe) bool { return slices.Equal(ours.Command, probe.Command) })
		if !probe.IsCommand() || vouched {
			return false
		}
		r.notCheckedf(record.StageProbes, "probe %s: a stored command runs only if the overlay that you name has it too", probe.Name)
		return true
	})
}
