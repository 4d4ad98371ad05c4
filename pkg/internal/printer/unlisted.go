package printer

import "github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"

// UnlistedQuestion asks whether old ConfigMaps may go, although some kinds that could name them cannot be listed.
func (p *Printer) UnlistedQuestion(configMaps []manifest.Ref, kinds []string) {
	p.Linef("\nYou may not list %s. Nothing else uses these old ConfigMaps, but such an object could:", manifest.Some(kinds))
	for _, ref := range configMaps {
		p.Linef("  %s in namespace %s", ref.String(), ref.Namespace)
	}
	p.write(p.sprintf("Delete %s anyway? gc --restore can undo it. [y/N] ", manifest.Count(len(configMaps), "ConfigMap")))
}
