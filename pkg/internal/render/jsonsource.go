package render

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// jsonSources finds where in a JSON patch a value was written. As operations shift the items of lists, any index
// in an operation's path may stand for any other, and an equal value settles it.
type jsonSources struct {
	// lengths are those that the operations' paths have.
	lengths []int
	last    map[writtenAt]jsonSource
}

// writtenAt is a place in the value of an operation.
type writtenAt struct {
	match
	path, inside, value string
}

// match says how sure it is that an operation wrote a value, the surest first.
type match int

const (
	samePathAndValue match = iota
	sameValue
	samePlace
	// movedThere is a move or a copy, which has no value to look inside.
	movedThere
)

type jsonSource struct {
	node      *trace.Node
	operation int
}

func newJSONSources(patch *trace.Node) *jsonSources {
	s := &jsonSources{last: map[writtenAt]jsonSource{}}
	for i, operation := range patch.Items() {
		path := trace.SplitPointer(operation.Get("path").Text())
		switch operation.Get("op").Text() {
		case "add", "replace":
			s.add(i, path, "", operation.Get("value"))
		case "move", "copy":
			s.last[writtenAt{match: movedThere, path: anyIndex(path)}] = jsonSource{operation, i}
		}
		if !slices.Contains(s.lengths, len(path)) {
			s.lengths = append(s.lengths, len(path))
		}
	}
	return s
}

func (s *jsonSources) add(operation int, path []string, inside string, value *trace.Node) {
	if value == nil {
		return
	}
	for _, place := range placesOf(path, inside, value) {
		s.last[place] = jsonSource{value, operation}
	}
	for i, child := range value.Children {
		step := child.Key
		if value.Is(trace.List) {
			step = strconv.Itoa(i)
		}
		s.add(operation, path, inside+"/"+step, child)
	}
}

func placesOf(path []string, inside string, value *trace.Node) []writtenAt {
	loose := anyIndex(path)
	places := []writtenAt{{samePathAndValue, strings.Join(path, "/"), inside, value.Value}, {samePlace, loose, inside, ""}}
	if !value.IsCollection() {
		places = append(places, writtenAt{sameValue, loose, inside, value.Value})
	}
	return places
}

// find returns the surest source of a value, and of those the last.
func (s *jsonSources) find(path []string, written *trace.Node) *trace.Node {
	var (
		best     jsonSource
		bestRank match
	)
	for _, length := range s.lengths {
		if length > len(path) {
			continue
		}
		inside := strings.Join(slices.Concat([]string{""}, path[length:]), "/")
		for _, place := range append(placesOf(path[:length], inside, written), writtenAt{match: movedThere, path: anyIndex(path[:length])}) {
			source, rank := s.last[place], min(place.match, samePlace)
			if source.node != nil && (best.node == nil || cmp.Or(int(rank-bestRank), best.operation-source.operation) < 0) {
				best, bestRank = source, rank
			}
		}
	}
	return best.node
}

// anyIndex spells a path with a dash for each index.
func anyIndex(path []string) string {
	steps := slices.Clone(path)
	for i, step := range steps {
		if _, err := strconv.Atoi(step); err == nil {
			steps[i] = "-"
		}
	}
	return strings.Join(steps, "/")
}
