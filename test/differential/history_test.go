package differential

import (
	"encoding/base64"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
)

const versionCount = 4

// history is the life of one object.
type history struct {
	name   string
	kind   kind
	origin origin
	// earlier is the version that the object starts from, unless the first ship creates it.
	earlier  version
	versions [versionCount]version
	// writes come before the version with the same index.
	writes     [versionCount][]write
	stringData bool
	// forced histories are shipped with --force-conflicts. The others end at their first conflict.
	forced bool
}

// origin is how an object comes into being.
type origin string

const (
	firstShip       origin = "the first ship"
	kubectlCreate   origin = "kubectl create"
	operatorCreate  origin = "an operator"
	kubectlApply    origin = "kubectl apply"
	serverSideApply origin = "kubectl apply --server-side"
)

// isCreate reports whether the object starts with no manifest that an apply could compare with.
func (o origin) isCreate() bool { return o == kubectlCreate || o == operatorCreate }

// version is one manifest.
type version struct {
	// values are by path. A field with an empty one is absent.
	values map[string]string
	// order decides the order of list items.
	order []int
}

// write is what somebody else does to one field. An empty value removes it.
type write struct {
	by    writer
	field field
	value string
}

type writer string

const (
	person             writer = "kubectl-edit"
	updatingController writer = "updater"
	applyingController writer = "applier"
)

func newHistory(seed uint64, kinds []kind) *history {
	random := rand.New(rand.NewPCG(seed, 0))
	h := &history{
		name: fmt.Sprint("h", seed), kind: kinds[seed%uint64(len(kinds))],
		origin:     pick(random, firstShip, firstShip, kubectlCreate, operatorCreate, kubectlApply, serverSideApply),
		stringData: random.IntN(2) == 0, forced: random.IntN(2) == 0,
	}
	h.earlier = version{values: map[string]string{}, order: random.Perm(len(h.kind.fields))}
	for _, f := range h.kind.fields {
		if random.IntN(5) < 2 && (f.trait != onlyDeclared || h.origin != operatorCreate) {
			h.earlier.values[f.path] = pick(random, f.values...)
		}
	}
	last := h.earlier
	for i := range versionCount {
		// A server-side apply keeps no manifest, so what others change before the first ship cannot be known.
		if i > 0 || h.origin != firstShip && h.origin != serverSideApply {
			h.writes[i] = h.randomWrites(random, last)
		}
		last = h.randomEdit(random, last, i)
		h.versions[i] = last
	}
	return h
}

func (h *history) randomWrites(random *rand.Rand, last version) []write {
	var writes []write
	for range random.IntN(4) {
		w := write{by: pick(random, person, updatingController, applyingController), field: pick(random, h.kind.fields...)}
		w.value = pick(random, append([]string{"", last.values[w.field.path]}, w.field.values...)...)
		if w.value == null {
			w.value = ""
		}
		if w.by == applyingController && (w.value == "" || w.field.trait == atomicKey) {
			w.by = updatingController
		}
		if w.field.trait != onlyDeclared {
			writes = append(writes, w)
		}
	}
	return writes
}

// randomEdit favours the fields that others have written, since that is where two merges can differ.
func (h *history) randomEdit(random *rand.Rand, last version, step int) version {
	next := version{values: maps.Clone(last.values), order: last.order}
	if random.IntN(6) == 0 {
		next.order = random.Perm(len(h.kind.fields))
	}
	for range random.IntN(4) {
		// With no last manifest kubectl removes nothing, and would mix two such values into an invalid one.
		if f := pick(random, h.kind.fields...); step > 0 || !h.origin.isCreate() || f.trait != onlyDeclared {
			next.values[f.path] = pick(random, append([]string{""}, f.values...)...)
		}
	}
	for _, writes := range h.writes[:step+1] {
		for _, w := range writes {
			next.values[w.field.path] = pick(random, next.values[w.field.path], next.values[w.field.path], w.value, "")
		}
	}
	return next
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (h *history) identity() map[string]any {
	return map[string]any{
		"apiVersion": h.kind.resource.GroupVersion().String(), "kind": h.kind.name, "metadata": map[string]any{"name": h.name},
	}
}

func (h *history) manifest(v version) map[string]any {
	object, _ := parse(strings.ReplaceAll(h.kind.base, "$NAME", h.name)).(map[string]any)
	maps.Copy(object, h.identity())
	for _, i := range v.order {
		switch f, value := h.kind.fields[i], v.values[h.kind.fields[i].path]; {
		case value == "", value == "{}" && get(object, f.path) != nil:
		case h.isStringData(f):
			text, _ := base64.StdEncoding.DecodeString(value)
			set(object, strings.Replace(f.path, "data", "stringData", 1), string(text))
		default:
			set(object, f.path, parse(value))
		}
	}
	return object
}

func (h *history) isStringData(f field) bool {
	return h.stringData && h.kind.name == "Secret" && strings.HasPrefix(f.path, "data.")
}

// story tells the history up to a version, for a failure's message.
func (h *history) story(step int) string {
	var text strings.Builder
	fmt.Fprintf(&text, "\nforced: %t\nmade by %s", h.forced, h.origin)
	if h.origin != firstShip {
		fmt.Fprintf(&text, ": %v", h.manifest(h.earlier))
	}
	for i := range step + 1 {
		for _, w := range h.writes[i] {
			fmt.Fprintf(&text, "\n%s sets %s to %q", w.by, w.field.path, w.value)
		}
		fmt.Fprintf(&text, "\nversion %d: %v", i, h.manifest(h.versions[i]))
	}
	return text.String()
}
