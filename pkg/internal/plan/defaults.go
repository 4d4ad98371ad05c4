package plan

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

// obstructingDefaults returns what the server filled in, and an apply would leave, though the overlay now rules it out.
func obstructingDefaults(entry *changeset.Entry) *fieldpath.Set {
	return staleRollingUpdate(entry).Union(staleAccountAlias(entry))
}

// staleRollingUpdate returns the rollingUpdate block, if the strategy now forbids one.
func staleRollingUpdate(entry *changeset.Entry) *fieldpath.Set {
	fields := fieldpath.NewSet()
	if !entry.Is(manifest.Deployment, manifest.StatefulSet) {
		return fields
	}
	for _, field := range []string{"strategy", "updateStrategy"} {
		strategy := manifest.MapAt(entry.Desired.Object, "spec", field)
		if kind := manifest.StringAt(strategy, "type"); kind == "" || kind == "RollingUpdate" || strategy["rollingUpdate"] != nil {
			continue
		}
		for key := range manifest.MapAt(entry.Live.Object, "spec", field, "rollingUpdate") {
			fields.Insert(fieldpath.MakePathOrDie("spec", field, "rollingUpdate"))
			fields.Insert(fieldpath.MakePathOrDie("spec", field, "rollingUpdate", key))
		}
	}
	return fields
}

// staleAccountAlias returns both names of the field for a template's ServiceAccount, if the overlay has let go of that
// account. The server fills each in from the other, so the Pods would go on running under it.
func staleAccountAlias(entry *changeset.Entry) *fieldpath.Set {
	live, desired := manifest.MapAt(workload.RawTemplate(entry.Live), "spec"), manifest.MapAt(workload.RawTemplate(entry.Desired), "spec")
	if entry.Is(manifest.Pod) || accountOf(live) == "" || accountOf(live) == accountOf(desired) || desired["serviceAccountName"] != nil {
		return fieldpath.NewSet()
	}
	template, _ := workload.TemplatePath(entry.Ref.GroupKind())
	aliases := fieldpath.NewSet()
	for _, alias := range []string{"serviceAccountName", "serviceAccount"} {
		var path fieldpath.Path
		for _, name := range slices.Concat(template, []string{"spec", alias}) {
			path = append(path, fieldpath.FieldNameElement(name))
		}
		aliases.Insert(path)
	}
	wasApplied := slices.ContainsFunc(entry.Live.GetManagedFields(), func(owner metav1.ManagedFieldsEntry) bool {
		return (manifest.IsRelease(owner) || isKubectl(owner)) && !changeset.Fields(owner).Intersection(aliases).Empty()
	})
	if !wasApplied {
		return fieldpath.NewSet()
	}
	return aliases
}

func accountOf(podSpec map[string]any) string {
	return cmp.Or(manifest.StringAt(podSpec, "serviceAccountName"), manifest.StringAt(podSpec, "serviceAccount"))
}
