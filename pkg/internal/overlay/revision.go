package overlay

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/redact"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/settings"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/source"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/store"
)

// FromRevision opens a stored revision. Its command probes run in dir. The redactor learns its Secrets.
func FromRevision(number int, revision store.Revision, dir string, secrets *redact.Redactor) (*Overlay, error) {
	learn(secrets, revision.Objects)
	stored, err := settings.Parse(filepath.Join(dir, fmt.Sprintf("%s@%d", settings.FileName, number)), revision.Settings)
	if err != nil {
		return nil, err
	}
	return &Overlay{
		Objects: revision.Objects, Settings: stored, Images: revision.Images, Unordered: revision.Unordered,
		Checkout: source.Checkout{Source: revision.Source},
	}, nil
}

// DropUntrustedProbes removes each command that the user's own kz.yaml lacks, and returns their names.
// Otherwise whoever may write a ConfigMap could run a program on this machine.
func (o *Overlay) DropUntrustedProbes(own settings.Settings) (dropped []string) {
	o.Settings.Probes = slices.DeleteFunc(slices.Clone(o.Settings.Probes), func(probe settings.Probe) bool {
		trusted := slices.ContainsFunc(own.Probes, func(ours settings.Probe) bool { return slices.Equal(ours.Command, probe.Command) })
		if !probe.IsCommand() || trusted {
			return false
		}
		dropped = append(dropped, probe.Name)
		return true
	})
	return dropped
}
