package differential

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// claim says who, other than the overlay, has set a field to the value that it has now.
type claim struct {
	value   string
	writers []writer
}

func (c claim) byController() bool {
	return slices.Contains(c.writers, updatingController) || slices.Contains(c.writers, applyingController)
}

// play is a history under way.
type play struct {
	*history
	last   version
	claims map[string]claim
	// ended is true after a difference, since all that follows would differ too.
	ended bool
}

// wrote notes somebody else's write, given the object before and after it.
func (p *play) wrote(w write, before, after map[string]any) {
	path := w.field.path
	switch changed := differsAt(before, after, path); {
	case get(after, path) == nil:
		delete(p.claims, path)
	case changed: // After a removal, the writer owns the default that takes the value's place.
		p.claims[path] = claim{w.value, []writer{w.by}}
	case w.by == applyingController:
		p.claims[path] = claim{w.value, append(p.claims[path].writers, w.by)}
	}
}

// applied notes a version, given what kubectl made of the object.
func (p *play) applied(next version, before, after map[string]any) {
	maps.DeleteFunc(p.claims, func(path string, _ claim) bool { return differsAt(before, after, path) })
	p.last = next
}

// conflicts returns the fields in which kubectl lost a value that somebody else had set, and that was not the last manifest's.
func (p *play) conflicts(next version, before, after map[string]any) []string {
	var paths []string
	for _, f := range p.kind.fields {
		c, claimed := p.claims[f.path]
		was := p.last.values[f.path]
		if claimed && c.value != was && (c.value != "" || was != null) && differsAt(before, after, f.path) && !p.removedInPassing(f, next) {
			paths = append(paths, f.path)
		}
	}
	return paths
}

// removedInPassing reports whether kubectl removes somebody else's value only because it repeats an old null, or writes
// a custom resource's list whole. With no flag, kz leaves that value.
func (p *play) removedInPassing(f field, next version) bool {
	c, claimed := p.claims[f.path]
	was, is := p.last.values[f.path], next.values[f.path]
	return claimed && (was == null && is == null ||
		f.trait == customItem && c.byController() && was == "" && is == "" && get(p.manifest(next), parentOf(f.path)) != nil)
}

// shared reports whether a field leaves the overlay while a controller shares it. One that the controller has
// applied must stay. It may stay if the server's record of the share is partial: after an update, or where the
// server respells the value.
func (p *play) shared(f field, next version, before map[string]any) (may, must bool) {
	c := p.claims[f.path]
	if next.values[f.path] != "" || p.last.values[f.path] == "" || p.last.values[f.path] == null {
		return false, false
	}
	if f.trait == atomicKey { // Who writes one key shares the whole map.
		return p.isAtomicMapShared(parentOf(f.path)), false
	}
	may = c.byController() && c.value == p.last.values[f.path]
	return may, may && slices.Contains(c.writers, applyingController) && reflect.DeepEqual(get(before, f.path), parse(c.value))
}

func (p *play) isAtomicMapShared(path string) bool {
	return p.origin == operatorCreate || slices.ContainsFunc(slices.Concat(p.writes[:]...), func(w write) bool { return w.by != person && parentOf(w.field.path) == path })
}

func differsAt(a, b map[string]any, path string) bool {
	return !reflect.DeepEqual(get(a, path), get(b, path))
}

// checkShown returns how a write departs from its diff, or "". It changes the two objects.
func checkShown(shown record.Object, before, after map[string]any) string {
	if same := reflect.DeepEqual(before, after); same != (shown.Action == record.Unchanged) || same != (len(shown.Changes) == 0) {
		return fmt.Sprintf("the action is %s, with %d changes", shown.Action, len(shown.Changes))
	}
	for _, change := range shown.Changes {
		if strings.HasSuffix(change.Path, " (order)") {
			continue
		}
		from, to := get(before, change.Path), get(after, change.Path)
		if !differsAt(before, after, change.Path) || !isShownAs(from, change.From) || !isShownAs(to, change.To) {
			return fmt.Sprintf("the diff showed %+v, and the write made %v of %v", change, to, from)
		}
	}
	for _, change := range shown.Changes {
		for _, object := range []map[string]any{before, after} {
			if path, isOrder := strings.CutSuffix(change.Path, " (order)"); isOrder {
				items, _ := get(object, path).([]any)
				slices.SortFunc(items, func(a, b any) int { return strings.Compare(fmt.Sprint(get(a, "name")), fmt.Sprint(get(b, "name"))) })
			} else {
				remove(object, path)
			}
		}
	}
	// A map that comes or goes as a whole may be shown key by key.
	for _, change := range shown.Changes {
		removeEmptyParents(before, after, change.Path)
		removeEmptyParents(after, before, change.Path)
	}
	if !reflect.DeepEqual(before, after) {
		return fmt.Sprintf("the write changed more than the diff showed:\n%v\n%v", before, after)
	}
	return ""
}

func isShownAs(value any, text string) bool {
	switch value.(type) {
	case nil:
		return text == ""
	case map[string]any, []any:
		return reflect.DeepEqual(value, parse(text))
	}
	isMasked := strings.HasPrefix(text, "***") || strings.Contains(text, "sha256")
	return isMasked || text == fmt.Sprint(value) || text == fmt.Sprintf("%q", value)
}

// removeEmptyParents removes the maps and lists around a path that are empty in an object, and that another lacks.
func removeEmptyParents(object, other map[string]any, path string) {
	for parent := parentOf(path); parent != "" && isEmpty(get(object, parent)) && get(other, parent) == nil; parent = parentOf(parent) {
		remove(object, parent)
	}
}
