package order

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/configref"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

var storageClass = schema.GroupKind{Group: "storage.k8s.io", Kind: "StorageClass"}

// references finds what an entry needs among the others of its release.
type references struct {
	entries []*changeset.Entry
	// providers holds, for an identity, the entry that is that object and those that make it or grant it rights.
	providers map[manifest.Ref][]*changeset.Entry
}

func newReferences(entries []*changeset.Entry) *references { return &references{entries: entries} }

// Needed returns the entries that some of them need, directly or through others.
func Needed(by, entries []*changeset.Entry) []*changeset.Entry { return newReferences(entries).of(by) }

func (r *references) of(entries []*changeset.Entry) []*changeset.Entry {
	if r.providers == nil {
		r.index()
	}
	var found []*changeset.Entry
	seen := map[*changeset.Entry]bool{}
	var follow func(*changeset.Entry)
	follow = func(entry *changeset.Entry) {
		for _, ref := range referencesOf(entry) {
			for _, need := range r.providers[ref] {
				if !seen[need] {
					seen[need], found = true, append(found, need)
					follow(need)
				}
			}
		}
	}
	for _, entry := range entries {
		follow(entry)
	}
	return found
}

func (r *references) index() {
	r.providers = make(map[manifest.Ref][]*changeset.Entry, len(r.entries))
	for _, entry := range r.entries {
		for _, ref := range append(providedBy(entry), entry.Ref) {
			r.providers[ref] = append(r.providers[ref], entry)
		}
	}
}

// kindRef stands for a kind, which its CRD provides.
func kindRef(kind schema.GroupKind) manifest.Ref { return manifest.NewRef(kind, "", "") }

func providedBy(entry *changeset.Entry) []manifest.Ref {
	object, namespace := entry.Desired.Object, entry.Ref.Namespace
	switch {
	case entry.Is(manifest.CRD):
		return []manifest.Ref{kindRef(schema.GroupKind{
			Group: manifest.StringAt(object, "spec", "group"), Kind: manifest.StringAt(object, "spec", "names", "kind"),
		})}
	case entry.Is(manifest.RoleBinding, manifest.ClusterRoleBinding):
		var accounts []manifest.Ref
		for _, subject := range manifest.MapsAt(object, "subjects") {
			if manifest.StringAt(subject, "kind") == manifest.ServiceAccount.Kind {
				in := cmp.Or(manifest.StringAt(subject, "namespace"), namespace)
				accounts = append(accounts, manifest.NewRef(manifest.ServiceAccount, in, manifest.StringAt(subject, "name")))
			}
		}
		return accounts
	case manifest.IsCustom(entry.Ref.GroupKind()) && strings.HasSuffix(entry.Ref.Kind, "Secret"):
		// An operator makes a Secret from an ExternalSecret, a SealedSecret and their like.
		return []manifest.Ref{manifest.NewRef(manifest.Secret, namespace, cmp.Or(manifest.StringAt(object, "spec", "target", "name"), entry.Ref.Name))}
	}
	return nil
}

func referencesOf(entry *changeset.Entry) []manifest.Ref {
	object, namespace := entry.Desired.Object, entry.Ref.Namespace
	refs := []manifest.Ref{manifest.NewRef(manifest.Namespace, "", namespace), kindRef(entry.Ref.GroupKind())}
	switch {
	case entry.Is(manifest.RoleBinding, manifest.ClusterRoleBinding):
		role := manifest.NewRef(manifest.ClusterRole, "", manifest.StringAt(object, "roleRef", "name"))
		if manifest.StringAt(object, "roleRef", "kind") == manifest.Role.Kind {
			role = manifest.NewRef(manifest.Role, namespace, role.Name)
		}
		return append(refs, role)
	case entry.Is(manifest.ServiceAccount):
		for _, secret := range manifest.MapsAt(object, "imagePullSecrets") {
			refs = append(refs, manifest.NewRef(manifest.Secret, namespace, manifest.StringAt(secret, "name")))
		}
	case entry.Is(manifest.Claim):
		return append(refs, manifest.NewRef(manifest.Volume, "", manifest.StringAt(object, "spec", "volumeName")),
			manifest.NewRef(storageClass, "", manifest.StringAt(object, "spec", "storageClassName")))
	}
	template := workload.Template(entry.Desired)
	if template == nil {
		return refs
	}
	spec := &template.Spec
	refs = append(refs,
		manifest.NewRef(manifest.ServiceAccount, namespace, cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount, "default")),
		manifest.NewRef(manifest.PriorityClass, "", spec.PriorityClassName),
		manifest.NewRef(manifest.RuntimeClass, "", ptr.Deref(spec.RuntimeClassName, "")))
	for _, reference := range configref.InPod(spec) {
		refs = append(refs, reference.Source(namespace))
	}
	for _, volume := range spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			refs = append(refs, manifest.NewRef(manifest.Claim, namespace, claim.ClaimName))
		}
	}
	return refs
}
