package record

import (
	"bytes"
	_ "embed" // For the schema.
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// JSONSchema describes a [SchemaV1] record. Later versions of kz may add fields to it, so readers ignore unknown ones.
//
//go:embed record.schema.json
var JSONSchema string

// ErrNewerVersion reports a record in a format that this version does not know.
var ErrNewerVersion = errors.New("it was written by a newer kz; upgrade kz to read it")

// Parse reads a record, and refuses one that is cut off, of an unknown version or at odds with itself.
// Only a signature reveals a careful edit.
func Parse(data []byte) (*Record, error) {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, errors.New("it is empty")
	}
	// The version comes first, as another one may give any field another type.
	var header struct {
		Schema string `json:"schema"`
	}
	if err := json.Unmarshal(data, &header); errors.As(err, new(*json.SyntaxError)) {
		return nil, syntaxError(data, err)
	}
	switch {
	case header.Schema == SchemaV1:
	case strings.HasPrefix(header.Schema, "kz.record/"):
		return nil, fmt.Errorf("its format is %q, not %s: %w", header.Schema, SchemaV1, ErrNewerVersion)
	default:
		return nil, fmt.Errorf(`it is not a kz record, as it lacks "schema": %q`, SchemaV1)
	}

	rec := &Record{}
	err := json.Unmarshal(data, rec)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be a JSON %s (line %d)", mismatch.Field, mismatch.Value, lineAt(data, mismatch.Offset))
	}
	if err == nil {
		err = rec.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("it was edited or damaged: %w", err)
	}
	return rec, nil
}

func syntaxError(data []byte, err error) error {
	syntax, _ := errors.AsType[*json.SyntaxError](err)
	line := lineAt(data, syntax.Offset)
	if syntax.Offset >= int64(len(data)) && bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return fmt.Errorf("it is cut off at line %d", line)
	}
	return fmt.Errorf("it is not valid JSON at line %d", line)
}

func lineAt(data []byte, offset int64) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }

// MarshalJSON writes a list that was never filled as [], so that readers need not expect null.
func (r Record) MarshalJSON() ([]byte, error) {
	r.Stages, r.Findings, r.Probes, r.Cleanup = orEmpty(r.Stages), orEmpty(r.Findings), orEmpty(r.Probes), orEmpty(r.Cleanup)
	r.Objects = mapped(r.Objects, func(object Object) Object {
		object.Changes, object.Risks = orEmpty(object.Changes), orEmpty(object.Risks)
		return object
	})
	r.Pods = mapped(r.Pods, func(pod Pod) Pod {
		pod.Containers = mapped(pod.Containers, func(container Container) Container {
			container.Config = orEmpty(container.Config)
			return container
		})
		return pod
	})

	type fields Record // It has no methods, so this one is not called again.
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(fields(r))
	return out.Bytes(), err
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

func mapped[T any](list []T, change func(T) T) []T {
	changed := make([]T, len(list))
	for i, item := range list {
		changed[i] = change(item)
	}
	return changed
}
