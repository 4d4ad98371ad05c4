package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"

	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

const (
	payloadType   = "application/vnd.in-toto+json"
	statementType = "https://in-toto.io/Statement/v1"
	predicateType = "https://github.com/kubectl-kz/kubectl-kz/record/v1"
)

var errNotAsSigned = errors.New("it was edited after it was signed; the signed record is the payload of its DSSE envelope")

// statement is an in-toto statement whose subject is a record's file, and whose predicate is the record.
type statement struct {
	Type          string          `json:"_type"`
	Subject       []subject       `json:"subject"`
	PredicateType string          `json:"predicateType"`
	Predicate     json.RawMessage `json:"predicate"`
}

type subject struct {
	Name   string            `json:"name"`
	Digest map[string]string `json:"digest"`
}

// sign returns the DSSE envelope for a record's document.
func (s *Signer) sign(id string, document []byte) ([]byte, error) {
	payload, err := marshal(statement{
		Type:          statementType,
		Subject:       []subject{{Name: id, Digest: map[string]string{"sha256": checksum(document)}}},
		PredicateType: predicateType,
		Predicate:     document,
	})
	if err != nil {
		return nil, err
	}
	signer, err := dsse.NewEnvelopeSigner(s.key)
	if err != nil {
		return nil, err
	}
	envelope, err := signer.SignPayload(context.Background(), payloadType, payload)
	if err != nil {
		return nil, err
	}
	return marshal(envelope)
}

// Signed reports whether the record came with a signature, good or bad.
func (s *Stored) Signed() bool { return len(s.envelope) > 0 }

// CheckUnedited compares a finished record with the copy inside its envelope. That takes no key, and proves nothing
// of who wrote either. A killed run may have been between writing the two.
func (s *Stored) CheckUnedited() error {
	var envelope dsse.Envelope
	var signed statement
	if s.Record.Outcome == record.Running || json.Unmarshal(s.envelope, &envelope) != nil {
		return nil //nolint:nilerr // There is no copy to compare it with.
	}
	payload, err := envelope.DecodeB64Payload()
	if err == nil && json.Unmarshal(payload, &signed) == nil && !sameJSON(signed.Predicate, s.JSON) {
		return &UnreadableError{Place: s.Place, Err: errNotAsSigned}
	}
	return nil
}

// Verify checks that the key signed this very record. It returns the key's ID.
func (v *Verifier) Verify(ctx context.Context, stored *Stored) (keyID string, err error) {
	if err := v.verify(ctx, stored); err != nil {
		return "", fmt.Errorf("cannot trust %s: %w", stored.Place, err)
	}
	return v.key.KeyID()
}

func (v *Verifier) verify(ctx context.Context, stored *Stored) error {
	if !stored.Signed() {
		return errors.New("it has no signature; ship with --sign-key, and keep a record's " + envelopeSuffix + " file beside it")
	}
	var envelope dsse.Envelope
	if err := json.Unmarshal(stored.envelope, &envelope); err != nil {
		return errors.New("its signature is cut off, or is not a DSSE envelope; get both again from where the run left them")
	}
	// A key ID is only a hint, and other signers spell it in other ways.
	for i := range envelope.Signatures {
		envelope.Signatures[i].KeyID = ""
	}
	verifier, err := dsse.NewEnvelopeVerifier(v.key)
	if err != nil {
		return err
	}
	_, payload, err := verifier.VerifyAndDecode(ctx, &envelope)
	if err != nil {
		return errors.New("its signature was not made with this key, or was edited; check that you have the signer's public key")
	}
	var signed statement
	if json.Unmarshal(payload, &signed) != nil || envelope.PayloadType != payloadType ||
		signed.Type != statementType || signed.PredicateType != predicateType {
		return errors.New("its signature is good, but is for something other than a kz record")
	}
	if !sameJSON(signed.Predicate, stored.JSON) {
		return errNotAsSigned
	}
	return nil
}

// sameJSON ignores white space alone, which a checkout or an editor may change.
func sameJSON(a, b []byte) bool {
	var compactA, compactB bytes.Buffer
	return json.Compact(&compactA, a) == nil && json.Compact(&compactB, b) == nil &&
		bytes.Equal(compactA.Bytes(), compactB.Bytes())
}
