package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Overlays is the diff of many overlays against a Git revision.
type Overlays struct {
	Against string `json:"against"`
	// Found counts the overlays that were looked at.
	Found    int       `json:"found"`
	Affected []Overlay `json:"overlays"`
}

// Overlay is one overlay that a change affects.
type Overlay struct {
	Dir    string         `json:"dir"`
	Status Status         `json:"status"`
	Record *record.Record `json:"record"`
}

// Status is what a change does to an overlay.
type Status string

// The statuses of affected overlays.
const (
	Changed Status = "changed"
	Added   Status = "added"
	Deleted Status = "deleted"
	Failed  Status = "failed"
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
	Changes []record.Change
}

// Groups returns each change once, in the order in which the overlays have them.
// Changes are compared field by field, so an overlay that has one more still shares the others.
func (o *Overlays) Groups() []Group {
	var fields index[fieldKey, sharedField]
	for i, overlay := range o.Affected {
		for j, object := range overlay.Record.Objects {
			for _, part := range partsOf(object) {
				fields.at(keyOf(object, part)).add(place{i, j}, part)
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
			group.Dirs, group.Changes = dirs, append(group.Changes, Shared{Action: o.objectAt(field.places[0]).Action, Objects: o.namesAt(field.places)})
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
	kind, name, changes string
}

func keyOf(object record.Object, part []record.Change) fieldKey {
	key := fieldKey{action: object.Action, kind: object.Kind}
	if len(part) == 0 {
		key.name = starred(object.Name)
	}
	var text strings.Builder
	for _, change := range part {
		// The new name of a generated object differs with each overlay's own keys and prefix.
		if change.From, change.To = starred(change.From), starred(change.To); change.From == change.To && strings.HasSuffix(change.To, "-*") {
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

func (o *Overlays) namesAt(places []place) []string {
	var families index[string, string]
	for _, at := range places {
		object := o.objectAt(at)
		name := object.Kind + "/" + object.Name
		if shown := families.at(starred(name)); *shown == "" {
			*shown = name
		} else {
			*shown = common(*shown, name)
		}
	}
	names := make([]string, len(families.values))
	for i, name := range families.values {
		names[i] = *name
	}
	return names
}

// Remark is something that is said of an object in some overlays, or of the overlays themselves.
type Remark struct {
	Object, Text string
	Dirs         []string
}

// Risks returns each risk once for each name of an object. They name the workloads that will restart or stay stale.
func (o *Overlays) Risks() []*Remark {
	var risks remarks
	for _, overlay := range o.Affected {
		for _, object := range overlay.Record.Objects {
			for _, risk := range object.Risks {
				risks.add(object.Kind+"/"+object.Name, risk, overlay.Dir)
			}
		}
	}
	return risks.values
}

// NotChecked returns each note once.
func (o *Overlays) NotChecked() []*Remark {
	var notes remarks
	for _, overlay := range o.Affected {
		for _, note := range overlay.Record.Notes {
			notes.add("", note.Message, overlay.Dir)
		}
	}
	return notes.values
}

type remarks struct{ index[[2]string, Remark] }

func (r *remarks) add(object, text, dir string) {
	if remark := r.at([2]string{object, text}); len(remark.Dirs) == 0 || remark.Dirs[len(remark.Dirs)-1] != dir {
		*remark = Remark{object, text, append(remark.Dirs, dir)}
	}
}

// index is a map that keeps its values in the order of their first use.
type index[K comparable, V any] struct {
	byKey  map[K]*V
	values []*V
}

// at returns a key's value, which is zero at first.
func (x *index[K, V]) at(key K) *V {
	if x.byKey == nil {
		x.byKey = map[K]*V{}
	}
	if x.byKey[key] == nil {
		x.byKey[key] = new(V)
		x.values = append(x.values, x.byKey[key])
	}
	return x.byKey[key]
}
