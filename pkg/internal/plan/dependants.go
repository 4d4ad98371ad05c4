package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/configref"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// dependant is an object that stays, and cannot do without one that is to be deleted.
type dependant struct {
	manifest.Ref
	// cascades is true if the cluster would delete the dependant too.
	cascades bool
	// unreadOwner, if set, is why the dependant's chain of owners could not be followed to its end.
	unreadOwner error
}

func (d dependant) reason() string {
	if d.cascades {
		return fmt.Sprintf("deleting it would delete %s too", d.Ref)
	}
	return d.String() + " needs it"
}

func (d dependant) remedy() string {
	return fmt.Sprintf("remove what links %s to it, such as an entry in metadata.ownerReferences", d.Ref)
}

func (d dependant) doubt(owner manifest.Ref) string {
	return fmt.Sprintf("whether deleting %s would delete %s too: %s", owner, d.Ref, causeOf(d.unreadOwner))
}

// guardReplacements refuses each replacement whose delete would take a declared object with it.
func (p *Planner) guardReplacements(ctx context.Context, plan *Plan) error {
	if p.Options.CompareOnly {
		return nil
	}
	replaced := changeset.Filter(plan.Entries, func(entry *changeset.Entry) bool { return entry.Action == record.Replace })
	dependants, err := findDependants(plan.Entries, replaced, p.ownerReader(ctx))
	for _, entry := range replaced {
		switch by := dependants[entry]; {
		case by.cascades:
			plan.refuse(entry, "it must be replaced, and "+by.reason(), "undo the change, or "+by.remedy())
		case by.unreadOwner != nil:
			plan.refuse(entry, "it must be replaced, and kz cannot tell "+by.doubt(entry.Ref), "undo the change, or ask for the right to read that owner")
		}
	}
	return err
}

// RecheckRemovals reads the declared objects again, just before a prune. An operator may have given one of them
// an owner since the plan was made, and will have done so only now for one that this change created.
func (p *Planner) RecheckRemovals(ctx context.Context, plan *Plan) error {
	declared := make([]*changeset.Entry, len(plan.Entries))
	for i, entry := range plan.Entries {
		declared[i] = &changeset.Entry{Ref: entry.Ref, Resource: entry.Resource, Result: entry.Result}
	}
	failures := p.readLive(ctx, declared)
	for _, entry := range declared {
		if err := failures[entry]; err != nil {
			return fmt.Errorf("reading %s before the prune: %w; nothing was pruned, so ship again", entry.Ref, err)
		}
	}
	dependants, err := findDependants(declared, plan.Removals, p.ownerReader(ctx))
	for _, entry := range plan.Removals {
		if by := dependants[entry]; by.cascades || by.unreadOwner != nil {
			return fmt.Errorf("%s has an owner that it did not have in the diff, so deleting %s could delete it too; nothing was pruned, so ship again",
				by.Ref, entry.Ref)
		}
	}
	return err
}

// ownerReader returns an object, or nil if there is none. The namespace of a cluster-scoped one is ignored.
type ownerReader func(manifest.Ref) (*unstructured.Unstructured, error)

func (p *Planner) ownerReader(ctx context.Context) ownerReader {
	return func(ref manifest.Ref) (owner *unstructured.Unstructured, err error) {
		if versions := p.Catalog.Versions(ref.GroupKind()); len(versions) > 0 {
			owner, err = p.Cluster.Get(ctx, versions[0], ref.Namespace, ref.Name)
		}
		if err != nil && !kube.IsRefusal(err) {
			return nil, p.Cluster.Unreachable(err)
		}
		return owner, err
	}
}

// findDependants returns, for each candidate that must not be deleted, an object that depends on it.
// A candidate that stays may hold back others in turn.
func findDependants(staying, candidates []*changeset.Entry, read ownerReader) (map[*changeset.Entry]dependant, error) {
	s := dependantSearch{
		read: read, queue: slices.Clone(staying), found: map[*changeset.Entry]dependant{}, visited: map[parent]bool{},
		candidates: map[manifest.Ref]*changeset.Entry{}, definitions: map[schema.GroupKind]*changeset.Entry{},
	}
	for _, entry := range candidates {
		if s.candidates[entry.Ref] = entry; entry.Is(manifest.CRD) {
			s.definitions[manifest.DefinedKind(entry.Live)] = entry
		}
	}
	for i := 0; i < len(s.queue) && len(candidates) > 0; i++ {
		entry := s.queue[i]
		for _, ref := range requirements(entry) {
			s.hold(s.candidates[ref], dependant{Ref: entry.Ref})
		}
		s.hold(s.definitions[entry.Ref.GroupKind()], dependant{Ref: entry.Ref, cascades: entry.Live != nil})
		if err := s.holdAncestors(entry.Ref, slices.Concat(parentsOf(entry.Live), parentsOf(entry.Result))); err != nil {
			return nil, err
		}
	}
	return s.found, nil
}

type dependantSearch struct {
	read        ownerReader
	candidates  map[manifest.Ref]*changeset.Entry
	definitions map[schema.GroupKind]*changeset.Entry // The CRDs among the candidates, by the kind that they define.

	queue   []*changeset.Entry
	visited map[parent]bool
	found   map[*changeset.Entry]dependant
}

// hold notes that a candidate, if there is one, must stay.
func (s *dependantSearch) hold(candidate *changeset.Entry, by dependant) {
	if candidate == nil || candidate.Ref == by.Ref {
		return
	}
	earlier, held := s.found[candidate]
	if !held {
		s.queue = append(s.queue, candidate)
	}
	if !held || by.cascades && !earlier.cascades {
		s.found[candidate] = by
	}
}

// holdAncestors follows a chain of owners upwards, also through objects that are not the release's.
func (s *dependantSearch) holdAncestors(of manifest.Ref, parents []parent) error {
	for _, parent := range parents {
		if s.visited[parent] {
			continue
		}
		s.visited[parent] = true
		by := dependant{Ref: of, cascades: true}
		s.hold(s.definitions[parent.GroupKind()], by)
		s.hold(s.candidates[manifest.NewRef(manifest.Namespace, "", parent.Namespace)], by)
		clusterScoped := manifest.NewRef(parent.GroupKind(), "", parent.Name)
		if candidate := cmp.Or(s.candidates[parent.Ref], s.candidates[clusterScoped]); candidate != nil {
			if parent.is(candidate.Live) {
				s.hold(candidate, by)
			}
			continue
		}
		switch owner, err := s.read(parent.Ref); {
		case kube.IsRefusal(err):
			s.holdPossibleOwners(dependant{Ref: of, unreadOwner: err})
		case err != nil:
			return err
		case parent.is(owner):
			if err := s.holdAncestors(of, parentsOf(owner)); err != nil {
				return err
			}
		}
	}
	return nil
}

// holdPossibleOwners holds what could stand above an owner that cannot be read. Operators start such chains at custom resources.
func (s *dependantSearch) holdPossibleOwners(by dependant) {
	for _, ref := range slices.SortedFunc(maps.Keys(s.candidates), manifest.Ref.Compare) {
		if manifest.IsCustom(ref.GroupKind()) || ref.GroupKind() == manifest.CRD {
			s.hold(s.candidates[ref], by)
		}
	}
}

// requirements returns what an object and its Pods cannot do without.
func requirements(entry *changeset.Entry) []manifest.Ref {
	needs := append(podDependencies(entry), manifest.NewRef(manifest.Namespace, "", entry.Ref.Namespace))
	template := workload.Template(cmp.Or(entry.Desired, entry.Live))
	if template == nil {
		return needs
	}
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
	return needs
}

// parent is an object whose deletion makes the cluster delete another. Its UID is empty where only the name counts.
type parent struct {
	manifest.Ref
	uid types.UID
}

func (p parent) is(object *unstructured.Unstructured) bool {
	return object != nil && (p.uid == "" || p.uid == object.GetUID())
}

// parentsOf returns an object's owners, and the objects that a built-in controller treats as its owners.
func parentsOf(object *unstructured.Unstructured) []parent {
	if object == nil {
		return nil
	}
	ref, fields := manifest.RefOf(object), object.Object
	var parents []parent
	add := func(kind schema.GroupKind, namespace, name string, uid types.UID) {
		if name != "" {
			parents = append(parents, parent{manifest.NewRef(kind, namespace, name), uid})
		}
	}
	for _, owner := range object.GetOwnerReferences() {
		add(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind(), ref.Namespace, owner.Name, owner.UID)
	}
	switch kind := ref.GroupKind(); {
	case kind == manifest.Secret && manifest.StringAt(fields, "type") == string(corev1.SecretTypeServiceAccountToken):
		add(manifest.ServiceAccount, ref.Namespace, object.GetAnnotations()[corev1.ServiceAccountNameKey], "")
	case kind.Group == "" && kind.Kind == "Endpoints":
		add(manifest.Service, ref.Namespace, ref.Name, "")
	case kind == manifest.Volume && manifest.StringAt(fields, "spec", "persistentVolumeReclaimPolicy") == string(corev1.PersistentVolumeReclaimDelete):
		claim := manifest.MapAt(fields, "spec", "claimRef")
		add(manifest.Claim, manifest.StringAt(claim, "namespace"), manifest.StringAt(claim, "name"), "")
	}
	return parents
}
