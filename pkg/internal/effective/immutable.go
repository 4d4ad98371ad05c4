package effective

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

const (
	cachedByKubelet = "a kubelet keeps the old data of an immutable object that is recreated under the same name, " +
		"as long as any Pod on its node uses that name"
	useNewName = "give it a new name, as a generator's hash suffix does"
)

func (s *source) isImmutable() bool {
	if s.object == nil {
		return false
	}
	immutable, _, _ := unstructured.NestedBool(s.object.Object, "immutable")
	return immutable
}

// mayBeCached reports whether even a new Pod may have been given the data of an earlier object of the same name.
func (s *containerView) mayBeCached(v value) bool {
	if s.recorded[v.slot].Verdict == record.Current && s.verdictFromRecord(v) == record.Current {
		return false
	}
	return slices.ContainsFunc(v.origins(), func(r read) bool {
		if r.object == nil {
			return false
		}
		if s.before.get(r.ref).isImmutable() && s.changedNow(r) || r.wasCached {
			return true
		}
		// With no trace of an earlier object, one that is newer than its workload may still have replaced one.
		// A hashed name stands for the same data each time.
		_, _, hashed := manifest.SplitHash(r.ref.Name)
		created := r.object.GetCreationTimestamp()
		return r.isImmutable() && !hashed && s.workloadCreated.Before(&created) && !s.recordRulesOutCache(r, v)
	})
}

// recordRulesOutCache is true if the last record shows that the name is new, or stood for the same value.
func (s *containerView) recordRulesOutCache(r read, v value) bool {
	for ref, config := range recordedValues(s.Earlier) {
		if ref == r.ref && config.Target == v.target && config.Holds != v.mark() {
			return false
		}
	}
	return len(s.Earlier) > 0
}

func blamesCache(config record.Config) bool { return strings.Contains(config.Reason, cachedByKubelet) }
