package differential

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// These functions follow a path as the diff writes it, such as spec.ports[web].port. They share no code with kz.

var pathStep = regexp.MustCompile(`\[[^\]]*\]|[^.\[]+`)

func stepsOf(path string) []string { return pathStep.FindAllString(path, -1) }

// indexOf returns the list item that a step means, or -1.
func indexOf(items []any, step string) int {
	label := strings.Trim(step, "[]")
	at := slices.IndexFunc(items, func(item any) bool {
		fields, _ := item.(map[string]any)
		return fields["name"] == label || fields["key"] == label
	})
	if index, err := strconv.Atoi(label); at < 0 && err == nil && index < len(items) {
		return index
	}
	return at
}

func get(node any, path string) any {
	for _, step := range stepsOf(path) {
		switch parent := node.(type) {
		case map[string]any:
			node = parent[step]
		case []any:
			at := indexOf(parent, step)
			if at < 0 {
				return nil
			}
			node = parent[at]
		default:
			return nil
		}
	}
	return node
}

func set(object map[string]any, path string, value any) { setIn(object, stepsOf(path), value) }

func setIn(node any, steps []string, value any) any {
	if len(steps) == 0 {
		return value
	}
	if strings.HasPrefix(steps[0], "[") {
		items, _ := node.([]any)
		at := indexOf(items, steps[0])
		if at < 0 {
			at, items = len(items), append(items, map[string]any{"name": strings.Trim(steps[0], "[]")})
		}
		items[at] = setIn(items[at], steps[1:], value)
		return items
	}
	fields, _ := node.(map[string]any)
	if fields == nil {
		fields = map[string]any{}
	}
	fields[steps[0]] = setIn(fields[steps[0]], steps[1:], value)
	return fields
}

func remove(object map[string]any, path string) {
	steps := stepsOf(path)
	parent, last := parentOf(path), steps[len(steps)-1]
	switch container := get(object, parent).(type) {
	case map[string]any:
		delete(container, last)
	case []any:
		if at := indexOf(container, last); at >= 0 {
			set(object, parent, slices.Delete(container, at, at+1))
		}
	}
}

func parentOf(path string) string { return path[:max(0, strings.LastIndexAny(path, ".["))] }

func isEmpty(node any) bool { return fmt.Sprint(node) == "map[]" || fmt.Sprint(node) == "[]" }

// parse reads one of this package's own constants.
func parse(text string) any {
	var value any
	encoded, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(text, "\t", " ")))
	if err == nil {
		err = utiljson.Unmarshal(encoded, &value)
	}
	if err != nil {
		panic(err)
	}
	return value
}
