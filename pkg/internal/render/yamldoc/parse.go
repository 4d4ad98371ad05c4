// Package yamldoc reads and writes YAML exactly as kustomize does, and keeps track of where each value came from.
package yamldoc

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// Text is YAML and its place: a whole file, a part of one, or a string inside one.
type Text struct {
	Data []byte
	// Start is the place of the first line.
	Start manifest.Position
	// Unaligned is true when the text's lines are not the file's, as in a quoted string.
	Unaligned bool
	// Ciphertext is the file's content, if Data was decrypted from it.
	Ciphertext []byte
}

// FileText returns the text of a whole file.
func FileText(name string, data []byte) Text {
	return Text{Data: data, Start: manifest.Position{File: name, Line: 1}}
}

// InlineText returns the text of a string that was read from a node, from an offset on.
func InlineText(text string, offset int, node *trace.Node) Text {
	if node.Value != text {
		return Text{Data: []byte(text[offset:]), Start: node.At, Unaligned: true}
	}
	return Text{Data: []byte(text[offset:]), Start: node.PositionOf(offset), Unaligned: node.TextLine == 0}
}

func (t Text) position(line int) manifest.Position {
	if t.Unaligned || line < 1 {
		return t.Start
	}
	return manifest.Position{File: t.Start.File, Line: t.Start.Line + line - 1}
}

// Error is text that cannot be used. Its cause never quotes the text, which may be a Secret's.
type Error struct {
	At         manifest.Position
	Cause, Fix string
	// Malformed is true when the text is no YAML at all.
	Malformed bool
}

func (e *Error) Error() string { return e.At.String() + ": " + e.Cause + "; " + e.Fix }

// Parser parses the files of one build, and holds them to its limits together. It is safe for concurrent use.
type Parser struct {
	copied atomic.Int64
	marks  atomic.Int64
}

// Settings reads a file that kustomize turns into JSON: only its first document counts, and it is typed by YAML 1.1.
// It returns nil for an empty document.
func (p *Parser) Settings(text Text, file *trace.File) (*trace.Node, error) {
	if bytes.HasPrefix(text.Data, []byte("[")) {
		// JSON allows tabs where YAML does not, and has none inside a string.
		text.Data = bytes.ReplaceAll(text.Data, []byte("\t"), []byte(" "))
	}
	document, ignoredFrom, err := decode(text)
	if file.IgnoredFrom = ignoredFrom; err != nil || document == nil {
		return nil, err
	}
	if _, err := p.checkAliases(text, document); err != nil {
		return nil, err
	}
	root := (&reader{text: text, oldTyping: true}).document(document)
	file.Documents = []*trace.Node{root}
	p.markDecrypted(text, root)
	return root, nil
}

// decode returns the first document of the text, or nil if that is empty, and the first line with content after it.
func decode(text Text) (document *yaml.Node, ignoredFrom int, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text.Data))
	document = &yaml.Node{}
	if err := decoder.Decode(document); errors.Is(err, io.EOF) {
		return nil, 0, nil
	} else if err != nil {
		return nil, 0, syntaxError(text, err)
	}
	if line := firstUnread(decoder, text.Data, document); line > 0 {
		ignoredFrom = text.position(line).Line
	}
	if yaml.IsYNodeEmptyDoc(document) {
		document = nil
	}
	return document, ignoredFrom, nil
}

func firstUnread(decoder *yaml.Decoder, data []byte, read *yaml.Node) int {
	for {
		next := &yaml.Node{}
		switch err := decoder.Decode(next); {
		case errors.Is(err, io.EOF):
			return 0
		case err != nil:
			line, _ := splitError(err)
			return firstContent(data, lastLine(read), max(line, lastLine(read)))
		case !yaml.IsYNodeEmptyDoc(next):
			return next.Content[0].Line
		}
	}
}

// firstContent finds where a document begins that breaks at a known line: after a marker, or else at that line.
func firstContent(data []byte, after, broken int) int {
	number, marked := 0, false
	for line := range bytes.Lines(data) {
		number++
		if bytes.HasPrefix(line, []byte("---")) || bytes.HasPrefix(line, []byte("...")) {
			line, marked = line[3:], number > after
		}
		if line = bytes.TrimSpace(line); (marked || number >= broken) && len(line) > 0 && line[0] != '#' {
			return number
		}
	}
	return broken
}

func lastLine(node *yaml.Node) int {
	for len(node.Content) > 0 {
		node = node.Content[len(node.Content)-1]
	}
	return node.Line
}

var errorLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)

// splitError returns the line and the problem of a YAML error.
func splitError(err error) (line int, problem string) {
	match := errorLine.FindStringSubmatch(err.Error())
	if match == nil {
		return 0, "it cannot be parsed"
	}
	line, _ = strconv.Atoi(match[1])
	// The scanner counts lines from 1, but the parser from 0.
	fromParser := []string{"<document start>", "node content", "key", "'-' indicator", "',' or ']'", "',' or '}'"}
	if slices.Contains(fromParser, strings.TrimPrefix(match[2], "did not find expected ")) {
		line++
	}
	return line, match[2]
}

func syntaxError(text Text, err error) *Error {
	line, problem := splitError(err)
	fix := "check the indentation and the quotes from this line on"
	switch {
	case strings.HasPrefix(problem, "unknown anchor"):
		name := strings.TrimSuffix(strings.TrimPrefix(problem, "unknown anchor '"), "' referenced")
		before, _, _ := bytes.Cut(text.Data, []byte("*"+name))
		line, problem, fix = 1+bytes.Count(before, []byte("\n")), "a value starts with * but names no anchor", "put it in quotes"
	case strings.Contains(problem, "cannot start any token"), strings.Contains(problem, "tab character"):
		fix = "indent with spaces, not tabs, and quote a value that starts with @, % or a backtick"
	case strings.Contains(problem, "UTF-"), strings.Contains(problem, "control characters"):
		fix = "save the file as UTF-8"
	}
	return &Error{At: text.position(line), Cause: "this is not valid YAML: " + problem, Fix: fix, Malformed: true}
}
