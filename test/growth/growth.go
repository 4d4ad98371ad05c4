// Package growth has shapes of input that can be written at any size, for the tests of limits and the benchmarks of growth.
package growth

import (
	_ "embed"
	"regexp"
	"strconv"
	"strings"
)

// Shape is a tree of files, and the command that reads it.
type Shape struct {
	Name string
	// Size is a usual one or, for a shape that is refused, one past the limit.
	Size int
	Args []string
	// Refusal is a part of the error at that size, or "".
	Refusal string

	text string
}

//go:embed shapes.txt
var shapes string

// Shapes returns all shapes.
func Shapes() (all []Shape) {
	parts, use := map[string]string{}, regexp.MustCompile(`(?m)^<[a-z-]+\n`)
	for _, section := range strings.Split(shapes, "\n=== ")[1:] {
		header, text, _ := strings.Cut(section, "\n")
		text = use.ReplaceAllStringFunc(strings.TrimRight(text, "\n")+"\n", func(line string) string { return parts[line[1:len(line)-1]] })
		header, refusal, _ := strings.Cut(header, " => ")
		words := strings.Fields(header)
		if len(words) == 1 {
			parts[words[0]] = text
			continue
		}
		size, _ := strconv.Atoi(words[1])
		all = append(all, Shape{Name: words[0], Size: size, Args: words[2:], Refusal: refusal, text: text})
	}
	return all
}

// Archive returns the files at a size, in txtar form.
func (s Shape) Archive(size int) string {
	text := regexp.MustCompile(`(?m)(^\*.*\n)+`).ReplaceAllStringFunc(s.text, func(run string) string {
		run = strings.ReplaceAll(run[1:], "\n*", "\n")
		var repeated strings.Builder
		for i := range size {
			repeated.WriteString(strings.ReplaceAll(strings.ReplaceAll(run, "@+", strconv.Itoa(i+1)), "@", strconv.Itoa(i)))
		}
		return repeated.String()
	})
	return strings.ReplaceAll(text, "#N", strconv.Itoa(size))
}
