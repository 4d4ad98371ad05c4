// Package store keeps what outlives a run: records on disk and in the cluster, their signatures, and each
// release's state and earlier manifests.
package store

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/recordjson"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// maxSize bounds what is read from a file or decompressed.
const maxSize = 256 << 20

// Stored is a record as it was read back.
type Stored struct {
	Record *record.Record
	// Place is the file or the ConfigMap that held it.
	Place string
	// JSON is the document itself, with any fields that a later version added.
	JSON []byte

	envelope []byte
}

// UnreadableError reports something stored that is cut off, edited or of a newer version.
type UnreadableError struct {
	Place string
	Err   error
}

func (e *UnreadableError) Error() string { return fmt.Sprintf("cannot read %s: %v", e.Place, e.Err) }
func (e *UnreadableError) Unwrap() error { return e.Err }

func parseStored(place string, document, envelope []byte) (*Stored, error) {
	document = withoutBOM(document)
	rec, err := record.Parse(document)
	if err != nil {
		return nil, &UnreadableError{Place: place, Err: err}
	}
	return &Stored{Record: rec, Place: place, JSON: document, envelope: bytes.TrimSpace(withoutBOM(envelope))}, nil
}

// encodeRecord returns the record as it is stored, and its envelope if there is a signer.
func encodeRecord(rec *record.Record, signer *Signer) (document, envelope []byte, err error) {
	var indented bytes.Buffer
	if err := recordjson.Write(&indented, rec); err != nil {
		return nil, nil, err
	}
	if signer != nil {
		envelope, err = signer.sign(rec.ID, indented.Bytes())
	}
	return indented.Bytes(), envelope, err
}

func marshal[T any](value T) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return out.Bytes(), err
}

func withoutBOM(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\uFEFF")) }

func readBounded(source io.Reader, limit int) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(source, int64(limit)+1))
	if len(content) > limit {
		return nil, tooLarge(limit)
	}
	return content, err
}

func tooLarge(limit int) error { return fmt.Errorf("it is larger than the limit of %d MiB", limit>>20) }
