package plan

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/configref"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

// dependants maps objects and kinds to an object that cannot do without them.
type dependants struct {
	byRef  map[manifest.Ref]manifest.Ref
	byKind map[schema.GroupKind]manifest.Ref
}

func dependantsOf(staying []*changeset.Entry) dependants {
	found := dependants{byRef: map[manifest.Ref]manifest.Ref{}, byKind: map[schema.GroupKind]manifest.Ref{}}
	for _, entry := range staying {
		found.byKind[entry.Ref.GroupKind()] = entry.Ref
		needs := append(podDependencies(entry), manifest.NewRef(manifest.Namespace, "", entry.Ref.Namespace))
		if template := workload.Template(cmp.Or(entry.Desired, entry.Live)); template != nil {
			for _, reference := range configref.InPod(&template.Spec) {
				if !reference.Optional {
					needs = append(needs, reference.Source(entry.Ref.Namespace))
				}
			}
			for _, volume := range template.Spec.Volumes {
				if claim := volume.PersistentVolumeClaim; claim != nil {
					needs = append(needs, manifest.NewRef(manifest.Claim, entry.Ref.Namespace, claim.ClaimName))
				}
			}
		}
		for _, ref := range needs {
			found.byRef[ref] = entry.Ref
		}
	}
	return found
}

func (d dependants) of(entry *changeset.Entry) (dependant manifest.Ref, ok bool) {
	if entry.Is(manifest.CRD) {
		dependant, ok = d.byKind[declaredKind(entry.Live)]
	} else {
		dependant, ok = d.byRef[entry.Ref]
	}
	return dependant, ok
}
