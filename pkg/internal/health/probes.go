package health

import (
	"context"
	"fmt"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/probe"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/settings"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// CheckCommands refuses probes that would run a program without the user's consent.
func (o Options) CheckCommands(probes []settings.Probe) error {
	for _, p := range probes {
		if p.IsCommand() && !o.AllowCommands {
			return fmt.Errorf("%s: probe %q runs a command on this machine; if you trust it, add --allow-commands", p.Position, p.Name)
		}
	}
	return nil
}

// Probes runs the probes of kz.yaml.
func (c *Checker) Probes(ctx context.Context, running *Running) error {
	if len(c.Settings.Probes) == 0 {
		c.Journal.Skip(record.StageProbes, "none in kz.yaml")
		return nil
	}
	return c.Journal.Stage(ctx, record.StageProbes, func() (string, error) {
		group, ctx := errgroup.WithContext(ctx)
		if c.Settings.Observe > 0 {
			group.Go(func() error { return c.observe(ctx, running) })
		}
		group.Go(func() error {
			results, err := probe.Run(ctx, c.Cluster, probe.Input{
				Probes: c.Settings.Probes, Live: running.objects(), Namespace: c.Namespace, Dir: filepath.Dir(c.Settings.File),
				Timeout: c.Options.Timeout, Observe: c.Settings.Observe, Secrets: c.Secrets,
			})
			c.Journal.Set(func(rec *record.Record) { rec.Probes = results })
			return err
		})
		if err := group.Wait(); err != nil {
			return "", blameRollout(err)
		}
		return manifest.Count(len(c.Settings.Probes), "probe") + " passed", nil
	})
}
