package render

import (
	"cmp"
	"strings"
	"unicode"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/yamldoc"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

func (l *layer) patchEntries() ([]task, error) {
	return collect(l.k.Patches, func(i int, patch types.Patch) ([]task, error) {
		return l.patchTask(patch, l.k.entry(i, "patches"))
	})
}

func (l *layer) json6902Entries() ([]task, error) {
	return collect(l.k.PatchesJson6902, func(i int, patch types.Patch) ([]task, error) {
		entry := l.k.entry(i, "patchesJson6902")
		return l.json6902Task(patch, entry, setting(entry, "patch"))
	})
}

func (l *layer) strategicMergeEntries() ([]task, error) {
	return l.strategicMergeTasks(l.k.PatchesStrategicMerge, l.k.field("patchesStrategicMerge"))
}

// patchText returns the text that an entry holds, from an offset on, or that of the file which it names.
func (l *layer) patchText(patch types.Patch, offset int, entry, inline *trace.Node) (yamldoc.Text, trace.File, error) {
	switch {
	case patch.Path == "" && patch.Patch == "":
		return yamldoc.Text{}, trace.File{}, failure(entry.At, "give it a path or a patch", "this entry has no patch")
	case patch.Path == "":
		return yamldoc.InlineText(patch.Patch, offset, inline), trace.File{Name: inline.At.File, Remote: l.k.file.Remote}, nil
	case patch.Patch != "":
		return yamldoc.Text{}, trace.File{}, failure(entry.At, "split it into two entries, each with its own dash", "this entry has both a path and a patch")
	}
	file := l.files.newFile(patch.Path, trace.MergePatch)
	data, err := l.files.read(patch.Path, entry.At)
	if err != nil {
		return yamldoc.Text{}, *file, err
	}
	text, err := l.decrypted(file, data)
	return text, *file, err
}

// patchTask prepares an entry of 'patches', whose text is a merge patch if it can be read as one.
func (l *layer) patchTask(patch types.Patch, entry *trace.Node) ([]task, error) {
	if strings.TrimSpace(patch.Patch) == "" {
		patch.Patch = ""
	}
	leading := len(patch.Patch) - len(strings.TrimLeftFunc(patch.Patch, unicode.IsSpace))
	text, asMerge, err := l.patchText(patch, leading, entry, setting(entry, "patch"))
	if err != nil {
		return nil, err
	}
	if patch.Path == "" {
		text.Data = []byte(strings.TrimSpace(patch.Patch))
	}
	step, asJSON := l.newStep(trace.Patches, entry), asMerge
	merges, mergeErr := l.parseMergePatches(text, &asMerge, patch.Options)
	if mergeErr == nil {
		l.keepPatch(step, &asMerge)
		return l.mergeTask(step, merges, patch.Target), nil
	}
	operations, jsonErr := l.parseJSONPatch(text, &asJSON)
	if jsonErr != nil && !operations.text.Is(trace.List) && !strings.HasPrefix(string(text.Data), "[") {
		l.keepPatch(step, &asMerge)
		return nil, mergeErr
	}
	l.keepPatch(step, &asJSON)
	return l.jsonTask(step, operations, patch.Target), jsonErr
}

func (l *layer) keepPatch(step *trace.Step, file *trace.File) {
	step.Patch, l.trace.Files = file, append(l.trace.Files, file)
}

func (l *layer) json6902Task(patch types.Patch, entry, inline *trace.Node) ([]task, error) {
	if patch.Target == nil || patch.Target.Name == "" {
		return nil, failure(entry.At, "add target.name, or move the entry to patches", "this patch's target has no name")
	}
	text, file, err := l.patchText(patch, 0, entry, inline)
	if err != nil {
		return nil, err
	}
	step := l.newStep(trace.JSON6902, entry)
	l.keepPatch(step, &file)
	operations, err := l.parseJSONPatch(text, &file)
	if err == nil && len(operations.list) == 0 {
		err = l.emptyPatch(step)
	}
	return l.jsonTask(step, operations, patch.Target), err
}

// strategicMergeTasks prepares the entries of 'patchesStrategicMerge'. Each is a patch if it can be read as one, else a path.
func (l *layer) strategicMergeTasks(entries []types.PatchStrategicMerge, list *trace.Node) ([]task, error) {
	count := 0
	tasks, err := collect(entries, func(i int, value types.PatchStrategicMerge) ([]task, error) {
		entry := cmp.Or(list.Item(i), list)
		step, file := l.newStep(trace.StrategicMerge, entry), &trace.File{Name: entry.At.File, Remote: l.k.file.Remote}
		merges, err := l.parseMergePatches(yamldoc.InlineText(string(value), 0, entry), file, nil)
		if err != nil && !strings.Contains(string(value), "\n") {
			var text yamldoc.Text
			if text, *file, err = l.patchText(types.Patch{Path: string(value)}, 0, entry, nil); err == nil {
				merges, err = l.parseMergePatches(text, file, nil)
			}
		}
		l.keepPatch(step, file)
		count += len(merges)
		return l.mergeTask(step, merges, nil), err
	})
	if len(tasks) > 0 && count == 0 {
		return nil, l.emptyPatch(tasks[0].step)
	}
	return tasks, err
}

// emptyPatch traces a patch that kustomize refuses for being empty, as if it had run.
func (l *layer) emptyPatch(step *trace.Step) error {
	l.trace.Steps = append(l.trace.Steps, step)
	return failure(step.At, "fill it in, or remove the entry", "this patch is empty")
}

// targeted returns the objects that a patch's target selects, and notes it if there are none.
func (l *layer) targeted(step *trace.Step, target *types.Selector) ([]*object, error) {
	objects, err := l.objects.selected(target)
	if err != nil {
		return nil, explain(err, step.At, "the target cannot be used", "its names are regular expressions, and its selectors are written as for kubectl -l")
	}
	if len(objects) == 0 {
		step.Misses = append(step.Misses, l.miss(step.At, target, firstAndCurrentName))
	}
	return objects, nil
}
