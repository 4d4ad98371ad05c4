package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/overlay"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/settings"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/source"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/store"
)

// Cluster is one of an overlay's contexts, and how its run ended.
type Cluster struct {
	Context string
	// Env is this cluster's alone. The caller of [FindClusters] sets it.
	Env Env

	// Report is nil if the record could not be opened.
	Report *Report
	Err    error
	// NotStarted is true if the cluster was ready to be shipped to, and something else stopped that.
	NotStarted bool
	// Versions holds each object that a diff found to differ.
	Versions []Versions

	// group is the place of its entry in kz.yaml.
	group int
}

// Failed reports whether the cluster's run ended with a failure of its own.
func (c *Cluster) Failed() bool {
	return c.Err != nil && !c.NotStarted && !errors.Is(c.Err, ErrDifferent)
}

// Clusters are those of an overlay, in order.
type Clusters []*Cluster

// FindClusters returns the clusters that a target's kz.yaml lists.
func FindClusters(target Target) (clusters Clusters, err error) {
	own, err := target.Settings()
	if err != nil {
		return nil, blameRender(err)
	}
	if len(own.Contexts) == 0 {
		return nil, fmt.Errorf("--all-contexts needs an overlay whose %s lists them, as in 'contexts: [canary, [eu, us]]'", settings.FileName)
	}
	for i, group := range own.Contexts {
		for _, name := range group {
			clusters = append(clusters, &Cluster{Context: name, group: i})
		}
	}
	return clusters, nil
}

// Diff is [Diff] for each cluster.
func (all Clusters) Diff(ctx context.Context, options DiffOptions) error {
	if err := all.shareSource(ctx, options.Dir, ""); err != nil {
		return err
	}
	allAtOnce(all, func(c *Cluster) {
		var difference *Difference
		if difference, c.Err = Diff(ctx, c.Env, options); difference != nil {
			c.Report, c.Versions = &Report{Record: difference.Record}, difference.Versions
		}
	})
	return all.firstFailure()
}

// Verify is [Verify] for each cluster. The record's file is a folder.
func (all Clusters) Verify(ctx context.Context, options VerifyOptions) error {
	if err := all.shareSource(ctx, options.Dir, options.Record.File); err != nil {
		return err
	}
	allAtOnce(all, func(c *Cluster) {
		own := options
		own.Record.File = c.fileIn(options.Record.File)
		c.Report, c.Err = Verify(ctx, c.Env, own)
	})
	return all.firstFailure()
}

// shareSource gives all clusters one render and one look at Git, and makes the folder for their records, if one is named.
// Git is asked now, as a record that is being written would make the tree dirty.
func (all Clusters) shareSource(ctx context.Context, dir, records string) error {
	var own []string
	if records != "" {
		if err := os.MkdirAll(records, 0o750); err != nil {
			return fmt.Errorf("with --all-contexts, --record names a folder: %w", err)
		}
		for _, c := range all {
			own = append(own, store.RecordPaths(c.fileIn(records))...)
		}
	}
	checkout, renders := source.Describe(ctx, dir, own...), &overlay.Renders{}
	for _, c := range all {
		c.Env.checkout, c.Env.renders = &checkout, renders
	}
	return nil
}

// notInFileName is what some system does not allow there, and the escape character itself.
var notInFileName = regexp.MustCompile(`[\x00-\x1f/\\:*?"<>|%]`)

// fileIn returns the path of the cluster's record in a folder, or "" for no folder.
func (c *Cluster) fileIn(folder string) string {
	if folder == "" {
		return ""
	}
	name := notInFileName.ReplaceAllStringFunc(c.Context, func(character string) string { return fmt.Sprintf("%%%02X", character) })
	return filepath.Join(folder, name+".json")
}

// firstFailure returns the error that the command ends with. That one cluster differs never hides another's failure.
func (all Clusters) firstFailure() error {
	if c := all.firstFailed(); c != nil {
		return c.Err
	}
	var err error
	for _, c := range all {
		err = cmp.Or(err, c.Err)
	}
	return err
}

func (all Clusters) firstFailed() *Cluster {
	i := slices.IndexFunc(all, (*Cluster).Failed)
	if i < 0 {
		return nil
	}
	return all[i]
}
