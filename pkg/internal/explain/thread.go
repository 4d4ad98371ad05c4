package explain

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// thread is one place in an object, followed through the object's history.
type thread struct {
	// path is the last that the place had.
	path trace.Path
	// versions has the value after each change, or nil where there was none.
	versions []*trace.Node
}

func (t thread) final() *trace.Node { return t.versions[len(t.versions)-1] }

// children follows each field or item that the place has ever had. An item is followed as it moves or is renamed.
func (t thread) children() []thread {
	var (
		threads  []thread
		previous *trace.Node
		// places has the thread of each of the previous version's items.
		places []int
	)
	keys := map[string]int{}
	extend := func(place, version int, segment trace.Segment, value *trace.Node) int {
		if place < 0 {
			place, threads = len(threads), append(threads, thread{versions: make([]*trace.Node, len(t.versions))})
		}
		threads[place].path, threads[place].versions[version] = t.path.Join(segment), value
		return place
	}
	for version, node := range t.versions {
		for _, field := range node.Fields() {
			// The map holds each place plus one, so that a new key gives -1.
			keys[field.Key] = extend(keys[field.Key]-1, version, trace.Segment{Key: field.Key}, field) + 1
		}
		origins := trace.PairItems(previous.Items(), node.Items())
		for i, origin := range origins {
			if origin >= 0 {
				origin = places[origin]
			}
			origins[i] = extend(origin, version, trace.ItemSegment(node.Item(i), i), node.Item(i))
		}
		previous, places = node, origins
	}
	return threads
}

// resolve returns the place that a field's path names. Its steps are parted by dots or brackets, as in
// spec.containers[name=app].args[0], or it is a JSON pointer. A key may hold dots.
func (t thread) resolve(field string) (thread, error) {
	if strings.HasPrefix(field, "/") {
		field = "[" + strings.Join(trace.SplitPointer(field), "][") + "]"
	}
	for field = strings.TrimPrefix(field, "."); field != ""; field = strings.TrimPrefix(field, ".") {
		children := t.children()
		child, rest, found := firstStep(children, field)
		if !found {
			return t, missing(t, children, field)
		}
		t, field = child, rest
	}
	return t, nil
}

// firstStep returns the child that the most of a path's start names. One that still exists wins over one that was removed.
func firstStep(children []thread, path string) (best thread, rest string, found bool) {
	for _, child := range children {
		for _, name := range child.names() {
			for _, spelling := range []string{name, "[" + name + "]", `["` + name + `"]`, "['" + name + "']"} {
				after, ok := strings.CutPrefix(path, spelling)
				if ok && (after == "" || after[0] == '.' || after[0] == '[') && len(after) < len(path) &&
					(!found || len(after) < len(rest) || len(after) == len(rest) && best.final() == nil) {
					best, rest, found = child, after, true
				}
			}
		}
	}
	return best, rest, found
}

// names returns what a path may call the place.
func (t thread) names() []string {
	segment := t.path[len(t.path)-1]
	if !segment.Item {
		return []string{segment.Key}
	}
	names := []string{strconv.Itoa(segment.Index)}
	for _, version := range slices.Compact(slices.Clone(t.versions)) {
		for _, field := range version.Fields() {
			if field.Text() != "" && !field.Secret {
				names = append(names, field.Key+"="+field.Text())
			}
		}
		if version.Name() != "" {
			names = append(names, version.Name())
		}
	}
	return names
}

func missing(at thread, children []thread, field string) error {
	where := "it"
	if len(at.path) > 0 {
		where = at.path.String()
	}
	if len(children) == 0 {
		return fmt.Errorf("%s never had %s; it has no parts", where, field)
	}
	parts := make([]string, len(children))
	for i, child := range children {
		parts[i] = child.path[len(child.path)-1:].String()
	}
	return fmt.Errorf("%s never had %s; it has the %s", where, field, manifest.Names("part", parts))
}
