package cleanup

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/configref"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

// role is how much a referrer needs what it names, the most telling first.
type role int

const (
	// A user is a workload, or any object that a controller acts on.
	user role = iota
	// A dependentUser, such as a Deployment's Pod, was made by another.
	dependentUser
	oldRevision
	// A bystander holds the name, yet does not show that the object is the one of its family in use.
	bystander
	// A waivedRevision is past --keep-revisions, and keeps nothing.
	waivedRevision
)

// referrer is an object that names a member.
type referrer struct {
	manifest.Ref
	role role
}

func (r referrer) uses() bool { return r.role <= dependentUser }

// references collects who names each member.
type references struct {
	members   map[string][]manifest.Ref
	referrers map[manifest.Ref][]referrer
	revisions revisions
	// controllers holds the controller of each referrer that has one.
	controllers map[manifest.Ref]manifest.Ref
}

func newReferences(members []*member) *references {
	r := &references{
		members: map[string][]manifest.Ref{}, referrers: map[manifest.Ref][]referrer{}, revisions: newRevisions(),
		controllers: map[manifest.Ref]manifest.Ref{},
	}
	for _, m := range members {
		r.members[m.Name] = append(r.members[m.Name], m.Ref)
	}
	return r
}

// add notes every member that an object names.
func (r *references) add(object *unstructured.Unstructured) {
	r.revisions.add(object)
	mentions := mentionsIn(object, func(name string) bool { return r.members[name] != nil })
	if len(mentions) == 0 {
		return
	}
	from, roleFor := manifest.RefOf(object), roles(object)
	if owner := metav1.GetControllerOf(object); owner != nil {
		r.controllers[from] = manifest.NewRef(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind(), from.Namespace, owner.Name)
	}
	seen := map[manifest.Ref]bool{from: true}
	for _, mention := range mentions {
		for _, to := range r.members[mention.name] {
			inReach := from.Namespace == "" || from.Namespace == to.Namespace || slices.Contains(mention.namespaces, to.Namespace)
			if inReach && !seen[to] {
				seen[to] = true
				r.referrers[to] = append(r.referrers[to], referrer{Ref: from, role: roleFor(to)})
			}
		}
	}
}

// roles returns what an object is to each member that it names.
func roles(object *unstructured.Unstructured) func(manifest.Ref) role {
	using := user
	if len(object.GetOwnerReferences()) > 0 {
		using = dependentUser
	}
	switch manifest.RefOf(object).GroupKind() {
	case manifest.ConfigMap, manifest.Secret, manifest.Role, manifest.PodTemplate, controllerRevision:
		using = bystander
	}
	template := workload.Template(object)
	return func(to manifest.Ref) role {
		if template == nil || slices.ContainsFunc(configref.InPod(&template.Spec), func(ref configref.Reference) bool {
			return ref.Source(object.GetNamespace()) == to
		}) {
			return using
		}
		return bystander
	}
}

// resolve returns each member's referrers in a stable order, now that it can tell old revisions from current ones.
func (r *references) resolve(keepRevisions *int, leaving []manifest.Ref) map[manifest.Ref][]referrer {
	old := r.revisions.old(keepRevisions)
	resolved := make(map[manifest.Ref][]referrer, len(r.referrers))
	for to, referrers := range r.referrers {
		referrers = slices.DeleteFunc(slices.Clone(referrers), func(from referrer) bool { return r.goesWith(leaving, from.Ref) })
		for i, from := range referrers {
			if role, ok := old[from.Ref]; ok {
				referrers[i].role = role
			}
		}
		slices.SortFunc(referrers, func(a, b referrer) int { return cmp.Or(cmp.Compare(a.role, b.role), a.Compare(b.Ref)) })
		resolved[to] = slices.Compact(referrers)
	}
	return resolved
}

// goesWith reports whether a referrer is among those leaving, or is a Pod or revision of one.
func (r *references) goesWith(leaving []manifest.Ref, ref manifest.Ref) bool {
	parent := r.controllers[ref]
	return slices.Contains(leaving, ref) || slices.Contains(leaving, parent) || slices.Contains(leaving, r.controllers[parent])
}
