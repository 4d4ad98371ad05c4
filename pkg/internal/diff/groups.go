package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Group is some overlays, and the changes that exactly these have.
type Group struct {
	Dirs    []string
	Changes []Shared
}

// Shared is an equal change to one or more objects.
type Shared struct {
	Action record.Action
	// Objects are the different names, as Kind/name. Where a hash differs between them, a star stands for it.
	Objects []string
	// Supersedes is the generated object whose place it takes, with a star for what differs.
	Supersedes string
	Changes    []record.Change
}

// Groups returns each change once, in the order in which the overlays have them.
// Changes are compared field by field, so an overlay that has one more still shares the others.
func (o *Overlays) Groups() []Group {
	var fields index[fieldKey, sharedField]
	for i, overlay := range o.Affected {
		successors := map[string]string{}
		for _, object := range overlay.Record.Objects {
			if object.Supersedes != "" {
				successors[object.Supersedes] = object.Name
			}
		}
		for j, object := range overlay.Record.Objects {
			for _, part := range partsOf(object) {
				fields.at(keyOf(object, part, successors)).add(place{i, j}, part)
			}
		}
	}
	var groups index[string, Group]
	positions := map[string]int{}
	for _, field := range fields.values {
		dirs := o.dirsAt(field.places)
		group, places := groups.at(strings.Join(dirs, "\x00")), fmt.Sprint(field.places)
		if _, known := positions[places]; !known {
			positions[places] = len(group.Changes)
			group.Dirs, group.Changes = dirs, append(group.Changes, o.sharedAt(field.places))
		}
		shared := &group.Changes[positions[places]]
		shared.Changes = append(shared.Changes, field.changes...)
	}
	var all []Group
	for _, group := range groups.values {
		all = append(all, *group)
	}
	return all
}

// partsOf splits an object's change into what is compared: each field, or all of an object that comes or goes.
func partsOf(object record.Object) [][]record.Change {
	switch {
	case object.Action == record.Unchanged:
		return nil
	case isWhole(object):
		return [][]record.Change{object.Changes}
	}
	return slices.Collect(slices.Chunk(object.Changes, 1))
}

func isWhole(object record.Object) bool {
	return len(object.Changes) == 0 || object.Action == record.Create && object.Supersedes == ""
}

// fieldKey is equal for equal changes. Overlays give an object different names, so its name counts only where there is no field.
type fieldKey struct {
	action              record.Action
	supersedes          bool
	kind, name, changes string
}

func keyOf(object record.Object, part []record.Change, successors map[string]string) fieldKey {
	key := fieldKey{action: object.Action, supersedes: object.Supersedes != "", kind: object.Kind}
	if len(part) == 0 {
		key.name = starred(object.Name)
	}
	var text strings.Builder
	for _, change := range part {
		// The new name of a generated object differs with each overlay's own keys and prefix.
		if change.To != "" && successors[change.From] == change.To {
			change.From, change.To = "", ""
		}
		fmt.Fprintf(&text, "%q%q%q", change.Path, change.From, change.To)
	}
	key.changes = text.String()
	return key
}

// starred puts a star in place of a generated name's hash.
func starred(name string) string {
	if family, _, hashed := manifest.SplitHash(name); hashed {
		return family + "-*"
	}
	return name
}

// place is an object of an affected overlay, by its indexes.
type place struct{ overlay, object int }

type sharedField struct {
	places  []place
	changes []record.Change
}

func (f *sharedField) add(at place, part []record.Change) {
	if f.places = append(f.places, at); len(f.places) == 1 {
		f.changes = slices.Clone(part)
	}
	for i, change := range part {
		f.changes[i].From, f.changes[i].To = common(f.changes[i].From, change.From), common(f.changes[i].To, change.To)
	}
}

// common returns what stands for two values, which are equal unless they are generated names.
func common(a, b string) string {
	switch {
	case a == b:
		return a
	case starred(a) == starred(b):
		return starred(a)
	}
	return "*"
}

func (o *Overlays) objectAt(at place) record.Object {
	return o.Affected[at.overlay].Record.Objects[at.object]
}

func (o *Overlays) dirsAt(places []place) []string {
	dirs := make([]string, len(places))
	for i, at := range places {
		dirs[i] = o.Affected[at.overlay].Dir
	}
	return slices.Compact(dirs)
}

// sharedAt names the objects that have a change.
func (o *Overlays) sharedAt(places []place) Shared {
	first := o.objectAt(places[0])
	shared := Shared{Action: first.Action, Supersedes: first.Supersedes}
	var families index[string, string]
	for _, at := range places {
		object := o.objectAt(at)
		name := object.Kind + "/" + object.Name
		shown := families.at(starred(name))
		*shown, shared.Supersedes = common(cmp.Or(*shown, name), name), common(shared.Supersedes, object.Supersedes)
	}
	for _, name := range families.values {
		shared.Objects = append(shared.Objects, *name)
	}
	return shared
}
