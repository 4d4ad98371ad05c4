// Package explain tells, from the trace of a render, which files, lines and directives set an object's fields.
package explain

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// Query names an object and, if Field is not empty, a part of it.
type Query struct {
	Kind, Name, Namespace, Field string
}

// Explanation is the history of some fields of one object.
type Explanation struct {
	Object manifest.Ref `json:"object"`
	Fields []Field      `json:"fields"`
}

// Field is a single value, and all that set it, in order.
type Field struct {
	Path  string `json:"path"`
	Steps []Step `json:"steps"`
}

// Step is one setting of a field.
type Step struct {
	// File and Line are where the value is written.
	File      string          `json:"file"`
	Line      int             `json:"line"`
	Directive trace.Directive `json:"directive"`
	// Entry is the place of the directive's entry, if that is not the value's.
	Entry string `json:"entry,omitempty"`
	// Value is absent when the step removed the field. A Secret's is masked.
	Value json.RawMessage `json:"value,omitempty"`
}

// Explain answers a query. Each text that it shows passes through redact.
func Explain(render *trace.Trace, query Query, redact func(string) string) (*Explanation, error) {
	object, err := find(render.Output, query)
	if err != nil {
		return nil, err
	}
	root := thread{}
	for _, change := range object.History {
		root.versions = append(root.versions, change.After)
	}
	wanted, err := root.resolve(query.Field)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", object.Root.Ref(), err)
	}
	teller := teller{history: object.History, redact: redact}
	return &Explanation{Object: object.Root.Ref(), Fields: teller.fields(nil, wanted)}, nil
}

type teller struct {
	history []*trace.Change
	redact  func(string) string
}

func (t teller) fields(fields []Field, from thread) []Field {
	children := from.children()
	if len(children) == 0 || slices.ContainsFunc(from.versions, func(node *trace.Node) bool { return node != nil && !node.IsCollection() }) {
		fields = append(fields, Field{Path: t.redact(from.path.String()), Steps: t.steps(from)})
	}
	for _, child := range children {
		fields = t.fields(fields, child)
	}
	return fields
}

func (t teller) steps(of thread) []Step {
	var (
		steps    []Step
		previous *trace.Node
	)
	for i, value := range of.versions {
		// A patch repeats these only to say what it is for.
		identifies := value != nil && (value.Key == "name" || value.Key == "apiVersion") && trace.Equal(value, previous)
		if value != previous && !identifies {
			steps = append(steps, t.step(t.history[i].Step, value))
		}
		previous = value
	}
	return steps
}

func (t teller) step(by *trace.Step, value *trace.Node) Step {
	at, step := by.At, Step{Directive: by.Directive}
	if value != nil {
		at, step.Value = cmp.Or(value.At, at), t.encode(value)
	}
	if step.File, step.Line = at.File, at.Line; by.At != at && by.At.Line > 0 {
		step.Entry = by.At.String()
	}
	return step
}

func (t teller) encode(value *trace.Node) json.RawMessage {
	text := t.redact(value.Value)
	switch {
	case value.Is(trace.Map):
		return json.RawMessage("{}")
	case value.Is(trace.List):
		return json.RawMessage("[]")
	case value.Is(trace.Null):
		return json.RawMessage("null")
	case value.Secret:
		text = manifest.Mask
	case !value.Is(trace.String) && text == value.Value:
		return json.RawMessage(text)
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // Any string can be encoded.
	return bytes.TrimSpace(encoded.Bytes())
}
