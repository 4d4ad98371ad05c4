package plan

import (
	"cmp"
	"context"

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
	// policyParameter names the object that configures the admission policy that refused.
	policyParameter string
	// repeatsKey is true if no server-side apply can write the manifest.
	repeatsKey bool
	// unasked is true if the server lacks the entry's namespace or kind.
	unasked bool

	// patch is set if kz made the three-way merge itself, however the entry is then written.
	patch           *changeset.Patch
	conflicts, kept []foreignField
	// lastErr says why the last shipped manifest could not be read.
	lastErr error
}

func (a answer) replaces() bool {
	return len(a.immutable) > 0 || a.entry.Recreate && a.entry.Live != nil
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
		if entry.Needs = first.newContainersOf(entry); len(entry.Needs) > 0 {
			answers[i] = answer{entry: entry, unasked: true}
		} else {
			answers[i] = p.askAbout(ctx, entry)
		}
	})
	return answers
}

func (p *Planner) askAbout(ctx context.Context, entry *changeset.Entry) answer {
	var said answer
	switch {
	case entry.Live == nil:
		said = p.dryRunCreate(ctx, entry)
	case entry.Recreate:
		said = answer{entry: entry}
	default:
		said = p.dryRunUpdate(ctx, entry)
		said.immutable = immutableFields(said.err)
	}
	if said.replaces() {
		said.kept, said.err = nil, p.dryRunReplacement(ctx, entry)
	} else if said.patch != nil && !p.Options.ForceConflicts {
		result := said.result
		if result == nil {
			result = entry.Merged(entry.Live)
		}
		var err error
		said.conflicts, err = p.withoutDefaults(ctx, entry, said.patch.Last, conflicts(entry, said.patch, result, p.manager()))
		said.err = cmp.Or(err, said.err)
	}
	if said.err == nil && !p.Options.CompareOnly && makesNewPods(entry, said.result) {
		said.podErr = p.dryRunPod(ctx, entry)
	}
	if err := said.admissionErr(); err != nil {
		said.policyParameter = p.policyParameter(ctx, err)
	}
	return said
}

// estimate predicts an entry's result without the server, and sets its action to match.
func (p *Planner) estimate(entry *changeset.Entry) {
	if entry.Live == nil {
		return
	}
	local := *entry
	if local.Patch == nil {
		_, _ = p.setPatch(&local, p.handover(entry)) // The dry-run reports what is kept or unknown.
	}
	entry.Action, entry.Write, entry.Result = record.Update, true, canonical(local.Merged(entry.Live))
	if manifest.SameContent(canonical(entry.Live), entry.Result) {
		entry.Action, entry.Result = record.Unchanged, entry.Live
	}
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
