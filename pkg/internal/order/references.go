package order

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/configref"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

var (
	storageClass = schema.GroupKind{Group: "storage.k8s.io", Kind: "StorageClass"}
	certificate  = schema.GroupKind{Group: "cert-manager.io", Kind: "Certificate"}
)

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
	var follow func([]manifest.Ref)
	follow = func(refs []manifest.Ref) {
		for _, ref := range refs {
			for _, need := range r.providers[ref] {
				if !seen[need] {
					seen[need], found = true, append(found, need)
					follow(append(referencesOf(need), sourcesOf(need)...))
				}
			}
		}
	}
	for _, entry := range entries {
		follow(referencesOf(entry))
	}
	return found
}

func (r *references) index() {
	r.providers = make(map[manifest.Ref][]*changeset.Entry, len(r.entries))
	for _, entry := range r.entries {
		refs := append(providedBy(entry), entry.Ref)
		if manifest.IsCustom(entry.Ref.GroupKind()) && !runsPods(entry) || entry.Is(manifest.Secret, manifest.ServiceAccount) {
			refs = append(refs, nameRef(entry.Ref.Namespace, entry.Ref.Name))
		}
		for _, ref := range refs {
			r.providers[ref] = append(r.providers[ref], entry)
		}
	}
}

// kindRef stands for a kind, which its CRD provides.
func kindRef(kind schema.GroupKind) manifest.Ref { return manifest.NewRef(kind, "", "") }

// nameRef stands for whatever has a name, since a custom resource often leaves out the kind that it refers to.
func nameRef(namespace, name string) manifest.Ref {
	return manifest.Ref{Namespace: namespace, Name: name}
}

// sourcesOf returns what an operator needs to make a Secret from a custom resource: its store or issuer, and their logins.
func sourcesOf(entry *changeset.Entry) []manifest.Ref {
	if !manifest.IsCustom(entry.Ref.GroupKind()) {
		return nil
	}
	var (
		refs []manifest.Ref
		walk func(fields map[string]any)
	)
	walk = func(fields map[string]any) {
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			child := manifest.MapAt(fields, key)
			if name := manifest.StringAt(child, "name"); name != "" && strings.HasSuffix(key, "Ref") {
				refs = append(refs, nameRef(cmp.Or(manifest.StringAt(child, "namespace"), entry.Ref.Namespace), name), nameRef("", name))
			}
			walk(child)
		}
	}
	walk(manifest.MapAt(entry.Desired.Object, "spec"))
	return refs
}

func providedBy(entry *changeset.Entry) []manifest.Ref {
	object, namespace := entry.Desired.Object, entry.Ref.Namespace
	switch {
	case entry.Is(manifest.CRD):
		return []manifest.Ref{kindRef(manifest.DefinedKind(entry.Desired))}
	case entry.Is(manifest.RoleBinding, manifest.ClusterRoleBinding):
		var accounts []manifest.Ref
		for _, subject := range manifest.MapsAt(object, "subjects") {
			if manifest.StringAt(subject, "kind") == manifest.ServiceAccount.Kind {
				in := cmp.Or(manifest.StringAt(subject, "namespace"), namespace)
				accounts = append(accounts, manifest.NewRef(manifest.ServiceAccount, in, manifest.StringAt(subject, "name")))
			}
		}
		return accounts
	case entry.Is(certificate):
		return []manifest.Ref{manifest.NewRef(manifest.Secret, namespace, manifest.StringAt(object, "spec", "secretName"))}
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
