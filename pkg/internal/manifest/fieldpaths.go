package manifest

import (
	"slices"
	"strconv"
	"strings"
)

// FieldPaths is a set of fields, each with all that is below it. A step of a path is a map's key, or an [ItemStep].
type FieldPaths [][]string

// ItemStep returns the step to a list's item: by its name if it has one, since others may add items to the list.
func ItemStep(name string, index int) string {
	if name != "" {
		return "name=" + name
	}
	return strconv.Itoa(index)
}

// below returns a function that gives the rest of the paths that start with a step.
func (p FieldPaths) below() func(step string) FieldPaths {
	rests := map[string]FieldPaths{}
	for _, path := range p {
		if len(path) == 0 {
			return func(string) FieldPaths { return FieldPaths{path} }
		}
		rests[path[0]] = append(rests[path[0]], path[1:])
	}
	return func(step string) FieldPaths { return rests[step] }
}

// belowAnyIndex returns the rest of the paths that start with an index.
func (p FieldPaths) belowAnyIndex() (rests FieldPaths) {
	for _, path := range p {
		if len(path) > 0 && strings.Trim(path[0], "0123456789") == "" {
			rests = append(rests, path[1:])
		}
	}
	return rests
}

var (
	escapeStep   = strings.NewReplacer("~", "~0", "/", "~1")
	unescapeStep = strings.NewReplacer("~1", "/", "~0", "~")
)

// pointers writes the paths as JSON pointers, sorted and each once.
func (p FieldPaths) pointers() []string {
	pointers := make([]string, len(p))
	for i, path := range p {
		for _, step := range path {
			pointers[i] += "/" + escapeStep.Replace(step)
		}
	}
	slices.Sort(pointers)
	return slices.Compact(pointers)
}

func parsePointers(pointers []string) FieldPaths {
	paths := make(FieldPaths, len(pointers))
	for i, pointer := range pointers {
		for step := range strings.SplitSeq(strings.TrimPrefix(pointer, "/"), "/") {
			paths[i] = append(paths[i], unescapeStep.Replace(step))
		}
	}
	return paths
}
