package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/diff"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/effective"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/plan"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/probe"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/source"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// preview is the part of the chain that only reads: render, dry-run and diff.
type preview struct {
	*release
	overlay  *Overlay
	checkout source.Checkout
	// digest waits for the overlay's digest, which is worked out while the server is being asked.
	digest  func() (string, error)
	planner *plan.Planner
	plan    *plan.Plan
}

func newPreview(r *run) *preview { return &preview{release: &release{run: r}} }

// render renders the overlay, and fails on an error finding.
func (p *preview) render(ctx context.Context, options OverlayOptions) error {
	return p.stage(ctx, record.StageRender, func() (string, error) {
		var describing sync.WaitGroup
		describing.Go(func() { p.checkout = source.Describe(ctx, options.Dir, p.file.Paths()...) })
		overlay, err := Render(options, p.Secrets)
		describing.Wait()

		p.record.Source = p.checkout.Source
		if p.checkout.Unknown != nil {
			p.notCheckedf(record.StageRender, "the commit, and whether the tree is clean: %v", p.checkout.Unknown)
		}
		p.use(overlay)
		if err == nil {
			err = overlay.blocked()
		}
		if err == nil {
			err = errors.Join(
				effective.Validate(overlay.Settings.Endpoints, overlay.Objects), probe.Validate(overlay.Settings.Probes, overlay.Objects))
		}
		if err != nil {
			return "", err
		}
		return manifest.Count(len(overlay.Objects), "object"), nil
	})
}

// use makes an overlay the one that the run is about.
func (p *preview) use(overlay *Overlay) {
	p.overlay, p.digest = overlay, sync.OnceValues(overlay.digest)
	p.record.Render.Kustomize, p.record.Findings = render.KustomizeVersion, overlay.Findings
	p.Observer.Findings(overlay.Findings)
	if overlay.NotChecked != "" {
		p.notCheckedf(record.StageRender, "%s", overlay.NotChecked)
	}
}

// read finds the release and the live objects, all in one round trip. A run that will write also looks at the lock.
func (p *preview) read(ctx context.Context, target Target, options plan.Options, willWrite bool) (*plan.Live, error) {
	name, err := target.name(p.overlay, p.checkout)
	if err != nil {
		return nil, err
	}
	p.record.Release.Name = name
	var (
		reading sync.WaitGroup
		live    *plan.Live
		liveErr error
	)
	defer reading.Wait()
	reading.Go(func() { _, _ = p.digest() }) // Its result is kept, and taken below.
	if err := p.connect(); err != nil {
		return nil, err
	}
	resolved := plan.Resolve(p.overlay.Objects, p.catalog, cmp.Or(p.home.Namespace, p.cluster.Namespace))
	if err := p.checkPinnedNamespace(resolved); err != nil {
		return nil, err
	}
	options.Prune = options.Prune || p.overlay.Settings.Prune
	p.planner = p.newPlanner(ctx, options)
	reading.Go(func() { live, liveErr = p.planner.Read(ctx, resolved) })
	if p.home.Name == "" {
		err = p.open(ctx, name, resolved)
	}
	if err == nil && willWrite {
		err = p.checkLock(ctx)
	}
	reading.Wait()
	if err = cmp.Or(err, liveErr); err == nil {
		p.record.Render.Digest, err = p.digest()
	}
	return live, err
}

// dryRun asks the server about the change. The record then lists the objects, also if some are refused.
func (p *preview) dryRun(ctx context.Context, live *plan.Live) error {
	return p.stage(ctx, record.StageDryRun, func() (summary string, err error) {
		if p.plan, err = p.planner.Make(ctx, live, p.state.Owned); err != nil {
			return "", err
		}
		p.note(p.plan.Notes...)
		p.describe()
		if err := p.plan.Err(); err != nil {
			return "", err
		}
		return p.acceptance(), nil
	})
}

func (p *preview) acceptance() string {
	deferred := len(p.plan.Deferred())
	accepted := len(changeset.Filter(p.entries(), func(entry *changeset.Entry) bool { return entry.Write && len(entry.Needs) == 0 }))
	switch {
	case deferred > 0:
		return fmt.Sprintf("%s accepted, %d to follow", manifest.Count(accepted, "object"), deferred)
	case accepted == 0:
		return "nothing to write"
	}
	return manifest.Count(accepted, "object") + " accepted"
}

// entries returns the rendered objects and then those to delete, in the order of the record's objects.
func (p *preview) entries() []*changeset.Entry { return slices.Concat(p.plan.Entries, p.plan.Removals) }

// describe puts each object's changes and risks in the record.
func (p *preview) describe() {
	p.record.Objects = describe(p.entries(), manifest.Manager(p.home.Name))
}

func describe(entries []*changeset.Entry, manager string) []record.Object {
	objects := diff.Objects(entries, manager)
	if !differs(objects) {
		return objects
	}
	var versions []effective.Versions
	for _, entry := range entries {
		versions = append(versions, effective.Versions{Before: entry.Live, After: entry.Result})
	}
	for _, warning := range effective.Forecast(versions) {
		if i := slices.IndexFunc(entries, func(entry *changeset.Entry) bool { return entry.Ref == warning.Workload }); i >= 0 {
			objects[i].Risks = append(objects[i].Risks, "stale config: "+warning.Message)
		}
	}
	return objects
}

// diff completes the picture of the change. check, if there is one, may refuse it.
func (p *preview) diff(ctx context.Context, check func() error) error {
	return p.stage(ctx, record.StageDiff, func() (string, error) {
		demand := diff.Measure(p.entries())
		var quotas []corev1.ResourceQuota
		for _, namespace := range demand.Namespaces() {
			list, err := p.cluster.Typed.CoreV1().ResourceQuotas(namespace).List(ctx, metav1.ListOptions{})
			if err != nil {
				p.notCheckedf(record.StageDiff, "the quota of namespace %s: %v", namespace, err)
				continue
			}
			quotas = append(quotas, list.Items...)
		}
		p.record.Capacity = demand.Against(quotas)
		if check != nil {
			if err := check(); err != nil {
				return "", err
			}
		}
		return tally(p.record.Objects), nil
	})
}

// tally counts objects by what happens to them.
func tally(objects []record.Object) string {
	counts := map[record.Action]int{}
	for _, object := range objects {
		counts[object.Action]++
	}
	var parts []string
	for _, action := range []record.Action{record.Create, record.Update, record.Replace, record.Prune} {
		if counts[action] > 0 {
			parts = append(parts, fmt.Sprintf("%d to %s", counts[action], action))
		}
	}
	if len(parts) == 0 {
		return "no changes"
	}
	if counts[record.Unchanged] > 0 {
		parts = append(parts, fmt.Sprintf("%d unchanged", counts[record.Unchanged]))
	}
	return strings.Join(parts, ", ")
}

func differs(objects []record.Object) bool {
	return slices.ContainsFunc(objects, func(object record.Object) bool { return object.Action != record.Unchanged })
}

// noteUnjudged owns up to what a run that writes nothing could not ask the server.
func (p *preview) noteUnjudged() {
	if unjudged := p.plan.Unjudged(); unjudged != "" {
		p.notCheckedf(record.StageDryRun, "%s", unjudged)
	}
}
