package plan

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
)

// conflicts returns a refusal for each manager from whom the entry's write takes a field and changes its value.
func conflicts(entry *changeset.Entry, manager string) []Refusal {
	if entry.Live == nil || entry.Result == entry.Live {
		return nil
	}
	var refusals []Refusal
	for _, owner := range entry.Owners(entry.Live) {
		if owner.Manager == manager || owner.Subresource == "status" || isKubectl(owner) {
			continue
		}
		if fields := overwritten(entry, owner); len(fields) > 0 {
			refusals = append(refusals, refusal(entry,
				fmt.Sprintf("%q has set %s to another value", owner.Manager, strings.Join(fields, ", ")),
				"make the overlay agree, remove the field from it, or overwrite the value with --force-conflicts"))
		}
	}
	return refusals
}

func overwritten(entry *changeset.Entry, owner metav1.ManagedFieldsEntry) []string {
	retained := fieldpath.NewSet()
	for _, after := range entry.Result.GetManagedFields() {
		if after.Manager == owner.Manager && after.Operation == owner.Operation && after.Subresource == owner.Subresource {
			retained = retained.Union(changeset.Fields(after))
		}
	}
	var fields []string
	for path := range changeset.Fields(owner).Difference(retained).Leaves().All() {
		before, written, was := changeset.Locate(entry.Live.Object, path)
		after, _, is := changeset.Locate(entry.Result.Object, path)
		if was && is && !reflect.DeepEqual(before, after) {
			fields = append(fields, written)
		}
	}
	slices.Sort(fields)
	return fields
}
