package cleanup

import (
	"cmp"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

var controllerRevision = schema.GroupKind{Group: "apps", Kind: "ControllerRevision"}

type revision struct {
	manifest.Ref
	number int64
}

// revisions is the history of the built-in workloads. What another controller keeps is never taken for old.
type revisions struct {
	byWorkload map[types.UID][]revision
	// active revisions have Pods, or would get one back that is deleted, whatever their number.
	active map[manifest.Ref]bool
}

func newRevisions() revisions {
	return revisions{byWorkload: map[types.UID][]revision{}, active: map[manifest.Ref]bool{}}
}

func (r revisions) add(object *unstructured.Unstructured) {
	integer := func(path ...string) int64 {
		value, _, _ := unstructured.NestedInt64(object.Object, path...)
		return value
	}
	switch ref := manifest.RefOf(object); ref.GroupKind() {
	case manifest.ReplicaSet:
		number, _ := strconv.ParseInt(manifest.StringAt(object.Object, "metadata", "annotations", "deployment.kubernetes.io/revision"), 10, 64)
		r.addNumbered(object, number)
		r.active[ref] = integer("spec", "replicas") > 0 || integer("status", "replicas") > 0
	case controllerRevision:
		r.addNumbered(object, integer("revision"))
	case manifest.StatefulSet:
		// Below a partition, a Pod comes back from currentRevision.
		r.active[manifest.NewRef(controllerRevision, ref.Namespace, manifest.StringAt(object.Object, "status", "currentRevision"))] = true
	}
}

func (r revisions) addNumbered(object *unstructured.Unstructured, number int64) {
	owner := metav1.GetControllerOf(object)
	if owner != nil && owner.APIVersion == "apps/v1" && number > 0 {
		r.byWorkload[owner.UID] = append(r.byWorkload[owner.UID], revision{Ref: manifest.RefOf(object), number: number})
	}
}

// old returns the role of each revision that only a rollback would bring back.
func (r revisions) old(keep *int) map[manifest.Ref]role {
	old := map[manifest.Ref]role{}
	for _, history := range r.byWorkload {
		slices.SortFunc(history, func(a, b revision) int { return cmp.Or(cmp.Compare(b.number, a.number), a.Compare(b.Ref)) })
		newer := 0
		for _, past := range history {
			if past.number == history[0].number || r.active[past.Ref] {
				continue
			}
			old[past.Ref] = oldRevision
			if keep != nil && newer >= *keep {
				old[past.Ref] = waivedRevision
			}
			newer++
		}
	}
	return old
}
