package store

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func pemFile(t *testing.T, blocks ...*pem.Block) string {
	t.Helper()
	var text []byte
	for _, block := range blocks {
		text = append(text, pem.EncodeToMemory(block)...)
	}
	path := filepath.Join(t.TempDir(), "key.pem")
	check(t, os.WriteFile(path, text, 0o600))
	return path
}

// newKey makes an ECDSA key, or an Ed25519 one if the curve is nil.
func newKey(t *testing.T, curve elliptic.Curve) crypto.Signer {
	t.Helper()
	if curve == nil {
		_, key, err := ed25519.GenerateKey(rand.Reader)
		check(t, err)
		return key
	}
	key, err := ecdsa.GenerateKey(curve, rand.Reader)
	check(t, err)
	return key
}

func load(t *testing.T, key crypto.Signer) (*Signer, *Verifier) {
	t.Helper()
	private, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, err)
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	check(t, err)
	signer, err := LoadSigner(pemFile(t, &pem.Block{Type: "PRIVATE KEY", Bytes: private}))
	check(t, err)
	verifier, err := LoadVerifier(pemFile(t, &pem.Block{Type: "PUBLIC KEY", Bytes: public}))
	check(t, err)
	return signer, verifier
}

func TestOnlyTheSignedRecordVerifies(t *testing.T) {
	for _, curve := range []elliptic.Curve{nil, elliptic.P256(), elliptic.P384(), elliptic.P521()} {
		signer, verifier := load(t, newKey(t, curve))
		otherSigner, _ := load(t, newKey(t, curve))
		document, envelope, err := encodeRecord(finishedRecord(), signer)
		check(t, err)
		_, otherEnvelope, err := encodeRecord(finishedRecord(), otherSigner)
		check(t, err)

		for name, test := range map[string]struct {
			document, envelope []byte
			want               string
		}{
			"as written":    {document, envelope, ""},
			"BOM and CRLF":  {append([]byte("\uFEFF"), bytes.ReplaceAll(document, []byte("\n"), []byte("\r\n"))...), envelope, ""},
			"edited":        {bytes.Replace(document, []byte("Raise"), []byte("Lower"), 1), envelope, "edited after it was signed"},
			"a field added": {bytes.Replace(document, []byte("{"), []byte(`{"ID": "x",`), 1), envelope, "edited after it was signed"},
			"unsigned":      {document, nil, "no signature"},
			"another key":   {document, otherEnvelope, "not made with this key"},
			"cut off":       {document, envelope[:100], "cut off"},
			"no signatures": {document, slices.Concat(bytes.Split(envelope, []byte(`,"signatures"`))[0], []byte("}")), "not made with this key"},
		} {
			t.Run(name, func(t *testing.T) {
				stored, err := parseStored("it", test.document, test.envelope)
				check(t, err)
				if _, err = verifier.Verify(t.Context(), stored); test.want == "" {
					check(t, err)
				} else {
					wantError(t, err, test.want)
				}
			})
		}

		stored, err := decodeRecord("the cluster", idKey("run-1"), slices.Concat(document, envelope))
		check(t, err)
		_, err = verifier.Verify(t.Context(), stored)
		check(t, err)
	}
}

// This reads the envelope by the DSSE and in-toto specifications alone.
func TestTheEnvelopeIsStandard(t *testing.T) {
	key := newKey(t, nil)
	signer, _ := load(t, key)
	document, encoded, err := encodeRecord(finishedRecord(), signer)
	check(t, err)
	var envelope struct {
		PayloadType string
		Payload     []byte
		Signatures  []struct{ Sig []byte }
	}
	check(t, json.Unmarshal(encoded, &envelope))
	message := fmt.Appendf(nil, "DSSEv1 28 application/vnd.in-toto+json %d %s", len(envelope.Payload), envelope.Payload)
	if !ed25519.Verify(key.Public().(ed25519.PublicKey), message, envelope.Signatures[0].Sig) {
		t.Error("the signature is not over the pre-authentication encoding")
	}
	want := `{"_type":"https://in-toto.io/Statement/v1","subject":[{"name":"run-1","digest":{"sha256":"` + checksum(document) + `"}}]`
	if !bytes.HasPrefix(envelope.Payload, []byte(want)) {
		t.Errorf("the statement is %s", envelope.Payload)
	}
}

func TestKeyFiles(t *testing.T) {
	sec1, err := x509.MarshalECPrivateKey(newKey(t, elliptic.P256()).(*ecdsa.PrivateKey))
	check(t, err)
	fromECParam := pemFile(t, &pem.Block{Type: "EC PARAMETERS"}, &pem.Block{Type: "EC PRIVATE KEY", Bytes: sec1})
	_, err = LoadSigner(fromECParam)
	check(t, err)
	_, err = LoadVerifier(fromECParam)
	wantError(t, err, "no public key")

	for blockType, want := range map[string]string{
		"ENCRYPTED PRIVATE KEY": "it is encrypted",
		"RSA PRIVATE KEY":       "not an Ed25519 or ECDSA key",
		"PUBLIC KEY":            "no private key",
	} {
		_, err := LoadSigner(pemFile(t, &pem.Block{Type: blockType}))
		wantError(t, err, want)
	}
}
