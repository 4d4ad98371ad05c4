package e2e

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"os"
)

func (s *scenario) keyPair(args []string) {
	var (
		key crypto.Signer
		err error
	)
	switch args[1] {
	case "ed25519":
		_, key, err = ed25519.GenerateKey(rand.Reader)
	case "ecdsa":
		key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	default:
		s.Fatalf("unknown kind of key %q", args[1])
	}
	s.Check(err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	s.Check(err)
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	s.Check(err)
	s.Check(os.WriteFile(s.MkAbs(args[0]+".pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	s.Check(os.WriteFile(s.MkAbs(args[0]+".pub"), pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public}), 0o600))
}
