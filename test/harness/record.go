package harness

import (
	"bytes"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// ParseRecord reads a record, which must also satisfy the published JSON Schema.
func (h *Harness) ParseRecord(text []byte) (*record.Record, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	if err := h.recordSchema.Validate(document); err != nil {
		return nil, err
	}
	return record.Parse(text)
}

func compileRecordSchema() (*jsonschema.Schema, error) {
	const name = "record.schema.json"
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(record.JSONSchema))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource(name, document); err != nil {
		return nil, err
	}
	return compiler.Compile(name)
}
