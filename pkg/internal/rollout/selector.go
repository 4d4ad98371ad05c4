package rollout

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// A longer selector could pass a proxy's limit on the length of a URL.
const maxSelectorLength = 3000

// narrowest returns one label selector that lets through whatever any of the label sets matches, so that the
// server leaves out other people's Pods. It is empty when the sets share no key.
func narrowest(sets []map[string]string) string {
	best, mostValues := "", 0
	for _, key := range slices.Sorted(maps.Keys(sets[0])) {
		var values []string
		for _, set := range sets {
			if value := set[key]; value != "" {
				values = append(values, value)
			}
		}
		if len(values) < len(sets) {
			continue
		}
		slices.Sort(values)
		if values = slices.Compact(values); len(values) > mostValues {
			best, mostValues = key+" in ("+strings.Join(values, ",")+")", len(values)
			if len(best) > maxSelectorLength {
				best = key
			}
		}
	}
	return best
}

// selectorIndex finds the workloads that select a Pod, without trying them all. It never changes once built.
type selectorIndex map[label][]selection

// label with no key holds a namespace's workloads that select by expressions alone.
type label struct{ namespace, key, value string }

type selection struct {
	selector labels.Selector
	workload *subject
}

// newSelectorIndex files each workload under the label that it shares with the fewest others.
func newSelectorIndex(workloads []*subject) selectorIndex {
	shared := map[label]int{}
	for _, s := range workloads {
		for key, value := range s.selector.MatchLabels {
			shared[label{s.ref.Namespace, key, value}]++
		}
	}
	index := selectorIndex{}
	for _, s := range workloads {
		rarest := label{namespace: s.ref.Namespace}
		for key, value := range s.selector.MatchLabels {
			if candidate := (label{s.ref.Namespace, key, value}); rarest.key == "" || shared[candidate] < shared[rarest] {
				rarest = candidate
			}
		}
		selector, err := metav1.LabelSelectorAsSelector(s.selector)
		if err != nil {
			selector = labels.Everything() // Ownership is checked afterwards anyway.
		}
		index[rarest] = append(index[rarest], selection{selector, s})
	}
	return index
}

func (index selectorIndex) selects(pod metav1.Object) bool { return len(index.selecting(pod)) > 0 }

func (index selectorIndex) selecting(pod metav1.Object) []*subject {
	var workloads []*subject
	look := func(key, value string) {
		for _, candidate := range index[label{pod.GetNamespace(), key, value}] {
			if candidate.selector.Matches(labels.Set(pod.GetLabels())) {
				workloads = append(workloads, candidate.workload)
			}
		}
	}
	look("", "")
	for key, value := range pod.GetLabels() {
		look(key, value)
	}
	return workloads
}
