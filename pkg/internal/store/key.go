package store

import (
	"bytes"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
)

const maxKeySize = 1 << 20

var errKeyType = errors.New("it is neither an Ed25519 nor an ECDSA key")

// Signer is a private key that signs records.
type Signer struct{ key signingKey }

// Verifier is a public key that checks them.
type Verifier struct{ key publicKey }

// LoadSigner reads an Ed25519 or ECDSA private key from a PEM file.
func LoadSigner(pemFile string) (*Signer, error) {
	key, err := loadPrivateKey(pemFile)
	if err != nil {
		return nil, fmt.Errorf("cannot sign with %s: %w; make a key with 'openssl genpkey -algorithm ed25519'", pemFile, err)
	}
	return &Signer{key: signingKey{publicKey{key.Public()}, key}}, nil
}

// LoadVerifier reads an Ed25519 or ECDSA public key from a PEM file.
func LoadVerifier(pemFile string) (*Verifier, error) {
	key, err := loadPublicKey(pemFile)
	if err != nil {
		return nil, fmt.Errorf("cannot verify with %s: %w; get the public key with 'openssl pkey -in KEY -pubout'", pemFile, err)
	}
	return &Verifier{key: publicKey{key}}, nil
}

func loadPrivateKey(pemFile string) (crypto.Signer, error) {
	block, err := readPEM(pemFile, "PRIVATE KEY")
	switch {
	case err != nil:
		return nil, err
	case strings.HasPrefix(block.Type, "ENCRYPTED") || block.Headers["DEK-Info"] != "":
		return nil, errors.New("it is encrypted, and kz asks for no passphrase")
	case block.Type == "EC PRIVATE KEY":
		return x509.ParseECPrivateKey(block.Bytes)
	case block.Type != "PRIVATE KEY":
		return nil, fmt.Errorf("it holds an %s, not an Ed25519 or ECDSA key in PKCS #8 form", block.Type)
	}
	key, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	if err != nil {
		return nil, err
	}
	if signer, ok := key.(crypto.Signer); ok && isSupported(signer.Public()) {
		return signer, nil
	}
	return nil, errKeyType
}

func loadPublicKey(pemFile string) (crypto.PublicKey, error) {
	block, err := readPEM(pemFile, "PUBLIC KEY")
	if err != nil {
		return nil, err
	}
	key, err := x509.ParsePKIXPublicKey(block.Bytes)
	if err != nil || !isSupported(key) {
		return nil, errKeyType
	}
	return key, nil
}

// readPEM skips other blocks, such as the curve's parameters that openssl ecparam puts first.
func readPEM(path, blockType string) (*pem.Block, error) {
	rest, err := readFile(path, maxKeySize)
	if err != nil {
		return nil, err
	}
	rest = bytes.TrimSpace(withoutBOM(rest))
	for {
		var block *pem.Block
		if block, rest = pem.Decode(rest); block == nil {
			return nil, fmt.Errorf("it holds no %s in PEM form", strings.ToLower(blockType))
		}
		if strings.HasSuffix(block.Type, blockType) {
			return block, nil
		}
	}
}

func isSupported(key crypto.PublicKey) bool {
	switch key.(type) {
	case ed25519.PublicKey, *ecdsa.PublicKey:
		return true
	}
	return false
}

// publicKey is a dsse.Verifier.
type publicKey struct{ key crypto.PublicKey }

func (k publicKey) Public() crypto.PublicKey { return k.key }

// KeyID returns the SHA-256 of the key's DER form.
func (k publicKey) KeyID() (string, error) {
	der, err := x509.MarshalPKIXPublicKey(k.key)
	sum := sha256.Sum256(der)
	return hex.EncodeToString(sum[:]), err
}

func (k publicKey) Verify(_ context.Context, message, signature []byte) error {
	var valid bool
	switch key := k.key.(type) {
	case ed25519.PublicKey:
		valid = ed25519.Verify(key, message, signature)
	case *ecdsa.PublicKey:
		digest, _ := k.digest(message)
		valid = ecdsa.VerifyASN1(key, digest, signature)
	}
	if !valid {
		return errors.New("the signature does not match")
	}
	return nil
}

// digest returns what the key signs for a message: for ECDSA the hash that goes with its curve, else the message.
func (k publicKey) digest(message []byte) ([]byte, crypto.Hash) {
	key, ok := k.key.(*ecdsa.PublicKey)
	switch {
	case !ok:
		return message, 0
	case key.Params().BitSize <= 256:
		sum := sha256.Sum256(message)
		return sum[:], crypto.SHA256
	case key.Params().BitSize <= 384:
		sum := sha512.Sum384(message)
		return sum[:], crypto.SHA384
	default:
		sum := sha512.Sum512(message)
		return sum[:], crypto.SHA512
	}
}

// signingKey is a dsse.Signer.
type signingKey struct {
	publicKey
	private crypto.Signer
}

func (k signingKey) Sign(_ context.Context, message []byte) ([]byte, error) {
	digest, hash := k.digest(message)
	return k.private.Sign(rand.Reader, digest, hash)
}
