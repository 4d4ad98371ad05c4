package rollout

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

func TestNoSelectedPodIsMissed(t *testing.T) {
	someLabels := rapid.MapOf(rapid.SampledFrom([]string{"app", "tier", "zone"}), rapid.SampledFrom([]string{"", "a", "b"}))
	rapid.Check(t, func(t *rapid.T) {
		sets := rapid.SliceOfN(someLabels, 1, 6).Draw(t, "selectors")
		candidate := &metav1.ObjectMeta{Namespace: "prod", Labels: someLabels.Draw(t, "labels")}
		var workloads, want []*subject
		for _, set := range sets {
			s := &subject{ref: manifest.Ref{Namespace: "prod"}, selector: &metav1.LabelSelector{MatchLabels: set}}
			if workloads = append(workloads, s); labels.SelectorFromSet(set).Matches(labels.Set(candidate.Labels)) {
				want = append(want, s)
			}
		}
		got := newSelectorIndex(workloads).selecting(candidate)
		if len(got) != len(want) || slices.ContainsFunc(want, func(s *subject) bool { return !slices.Contains(got, s) }) {
			t.Fatalf("the index found %d workloads, want %d", len(got), len(want))
		}
		filter, err := labels.Parse(narrowest(sets))
		if err != nil || len(want) > 0 && !filter.Matches(labels.Set(candidate.Labels)) {
			t.Fatalf("the server would leave the Pod out by %q (%v)", narrowest(sets), err)
		}
	})
}

// The watchers run apart, so a Pod can be reported before its ReplicaSet, and an event before its Pod.
func TestTheOrderOfUpdatesDoesNotMatter(t *testing.T) {
	all := see(
		deployment(surging), replicaSet("old"), replicaSet("new"), oldPod(isReady), newPod(waitsFor("ContainerCreating", "")),
		event("shop-new-a", "FailedMount", `secret "tls" not found`, "11:59"),
	)
	rapid.Check(t, func(t *rapid.T) {
		tracker := scene{applied: deployment(`status: {observedGeneration: 1}`)}.tracker()
		for _, next := range rapid.Permutation(all).Draw(t, "order") {
			tracker.store(delta{object: next})
			tracker.judgeDirty()
		}
		if got := tracker.subjects[0].verdict; fate(got) != fails || len(got.pods) != 2 || tracker.counts.unfinished != 1 {
			t.Fatalf("it %s with %d Pods and the counts %+v", fate(got), len(got.pods), tracker.counts)
		}
	})
}

func TestAPodThatIsRelabelledOrGoneLeavesItsWorkload(t *testing.T) {
	for _, last := range []delta{{object: newPod(`metadata: {labels: {app: debug}}`)}, {object: newPod(), gone: true}} {
		tracker := rolling(newPod(), oldPod()).tracker()
		tracker.store(last)
		if got := slices.Collect(maps.Keys(tracker.subjects[0].pods)); len(got) != 1 || got[0] != "shop-old-a" {
			t.Errorf("got %v", got)
		}
	}
}

// The cost of one Pod's update must not grow with the release.
func BenchmarkUpdateOfOnePod(b *testing.B) {
	for _, size := range []int{10, 1000} {
		b.Run(fmt.Sprint(size, "-workloads"), func(b *testing.B) {
			s := rolling()
			for i := range size - 1 {
				s.beside = append(s.beside, deployment(fmt.Sprintf(`metadata: {name: d%d}, spec: {selector: {matchLabels: {app: d%[1]d}}}`, i)))
			}
			tracker, next := s.tracker(), delta{object: newPod()}
			tracker.judgeDirty()
			for b.Loop() {
				tracker.store(next)
				tracker.judgeDirty()
			}
		})
	}
}
