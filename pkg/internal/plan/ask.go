package plan

import (
	"context"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// answer is what the server said of one entry.
type answer struct {
	entry  *changeset.Entry
	result *unstructured.Unstructured
	err    error
	// immutable names the fields for which an update was refused. err is then the answer for a replacement.
	immutable []string
	// podErr is the answer for a Pod of the entry's template.
	podErr error
	// homeless is true if the server was not asked, as it lacks the entry's namespace or kind.
	homeless bool
}

// admissionErr returns the refusal of the object, or else of its Pod. That a Pod finds no room for now is none.
func (a answer) admissionErr() error {
	if a.err == nil && !lacksRoom(a.podErr) {
		return a.podErr
	}
	return a.err
}

// ask dry-runs the entries in parallel.
func (p *Planner) ask(ctx context.Context, entries []*changeset.Entry, first prerequisites) []answer {
	answers := make([]answer, len(entries))
	kube.Each(entries, func(i int, entry *changeset.Entry) {
		if entry.Needs = first.missingHome(entry); len(entry.Needs) > 0 {
			answers[i] = answer{entry: entry, homeless: true}
		} else {
			answers[i] = p.askAbout(ctx, entry)
		}
	})
	return answers
}

func (p *Planner) askAbout(ctx context.Context, entry *changeset.Entry) answer {
	said := answer{entry: entry}
	said.result, said.err = p.dryRun(ctx, entry)
	if apierrors.IsInvalid(said.err) && strings.Contains(said.err.Error(), `Invalid value: "null"`) {
		dropNulls(entry.Desired.Object)
		said.result, said.err = p.dryRun(ctx, entry)
	}
	if said.immutable = immutableFields(said.err); entry.Live != nil && len(said.immutable) > 0 {
		said.err = p.dryRunReplacement(ctx, entry)
	} else {
		said.immutable = nil
	}
	if said.err == nil && !p.Options.CompareOnly && makesNewPods(entry, said.result) {
		said.podErr = p.dryRunPod(ctx, entry)
	}
	return said
}

// dryRun returns the object that the write would leave. It forces, and conflicts are then read from the result:
// the server's own test would also object to a value that is only spelled differently, such as cpu 0.5 for 500m.
func (p *Planner) dryRun(ctx context.Context, entry *changeset.Entry) (*unstructured.Unstructured, error) {
	how := kube.Write{Manager: p.manager(), DryRun: true, Force: true}
	result, _, err := p.Cluster.Apply(ctx, entry.Resource, entry.Desired, how)
	if err == nil && entry.Live != nil && len(entry.Live.GetManagedFields()) == 0 {
		entry.Handover = handoverOfUntracked(entry, result, p.manager())
	}
	entry.Repeats = kube.IsSchemaMismatch(err) && strings.Contains(err.Error(), "duplicate entries for key")
	switch {
	case entry.Repeats && entry.Live == nil:
		return p.Cluster.Create(ctx, entry.Resource, entry.Desired, how)
	case entry.Repeats, entry.Handover != nil && (err == nil || apierrors.IsInvalid(err)):
		return entry.SendPatch(ctx, p.Cluster, entry.Live, how)
	}
	return result, err
}

// estimate predicts an entry's result without the server, and sets its action to match.
func (p *Planner) estimate(entry *changeset.Entry) {
	if entry.Live == nil {
		return
	}
	entry.Action, entry.Write, entry.Result = record.Update, true, canonical(entry.Merged(entry.Live, p.manager()))
	if sameContent(canonical(entry.Live), entry.Result) {
		entry.Action, entry.Result = record.Unchanged, entry.Live
	}
}

func sameContent(a, b *unstructured.Unstructured) bool {
	return manifest.SameContent(a, b)
}

// canonical spells a built-in object as the server would: quantities in their shortest form, and no empty fields.
func canonical(object *unstructured.Unstructured) *unstructured.Unstructured {
	typed, err := scheme.Scheme.New(object.GroupVersionKind())
	if err != nil || runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, typed, true) != nil {
		return object
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return object
	}
	return &unstructured.Unstructured{Object: content}
}
