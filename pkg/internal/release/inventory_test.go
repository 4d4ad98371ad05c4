package release

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/plan"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Runs render any objects, and each write lands, fails or lands unconfirmed. Some runs are killed before they can
// save more than what they listed ahead.
func TestNoRunForgetsAnObjectThatExists(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var owned []manifest.Owned
		exists := map[manifest.Ref]bool{}
		for range rapid.IntRange(1, 6).Draw(t, "runs") {
			p := &plan.Plan{}
			for _, name := range rapid.SliceOfDistinct(rapid.SampledFrom([]string{"a", "b", "c"}), rapid.ID).Draw(t, "rendered") {
				object := &unstructured.Unstructured{}
				entry := &changeset.Entry{Ref: manifest.Ref{Name: name}, Action: record.Create, Write: true, Desired: object, Result: object}
				if exists[entry.Ref] {
					entry.Action, entry.Live = record.Update, object
				}
				p.Entries = append(p.Entries, entry)
			}
			ahead := inventory(owned, p, progress{ahead: true})
			for _, entry := range p.Entries {
				landed, answered := rapid.Bool().Draw(t, "landed"), rapid.Bool().Draw(t, "answered")
				entry.Applied, entry.InDoubt = landed && answered, !answered
				exists[entry.Ref] = exists[entry.Ref] || landed
			}
			if owned = inventory(owned, p, progress{ahead: false}); rapid.Bool().Draw(t, "killed") {
				owned = ahead
			}
			for ref, there := range exists {
				if there && !slices.ContainsFunc(owned, func(object manifest.Owned) bool { return object.Ref == ref }) {
					t.Fatalf("%s exists, and the inventory is %v", ref.Name, owned)
				}
			}
		}
	})
}

func TestAHookThatIsListedBeforeTheRunBeginsCountsAsChanged(t *testing.T) {
	object := &unstructured.Unstructured{}
	p := &plan.Plan{Entries: []*changeset.Entry{{Ref: manifest.Ref{Name: "migrate"}, Hook: true, Write: true, Desired: object, Result: object}}}
	if owned := withHooksDue(inventory(nil, p, progress{ahead: true}), p); owned[0].HookDigest == "" || owned[0].HookDigest == manifest.Digest(object) {
		t.Errorf("the inventory is %v", owned)
	}
}
