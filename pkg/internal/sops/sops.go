// Package sops recognises files that SOPS has encrypted, and decrypts them with the user's sops, in memory.
// The Go module of SOPS would link the clients of five clouds.
package sops

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/version"
)

const (
	ciphertextStart = "ENC[AES256_GCM,"
	// Older versions do not read stdin, and some take the word "decrypt" for a file to edit.
	oldestVersion = "3.10"
	install       = "install sops " + oldestVersion + " or newer from https://getsops.io, and put it on PATH"

	exitBadValue, exitBadMAC, exitNoMAC, exitNoKey = 25, 51, 52, 128
)

var (
	ciphertext    = regexp.MustCompile(`ENC\[AES256_GCM,data:[\w+/=]*,iv:[\w+/=]+,tag:[\w+/=]+,type:\w+\]`)
	metadataStart = regexp.MustCompile(`(?m)^(sops:|sops_mac=|\[sops\])`)
	textFormats   = map[string]string{"sops:": "yaml", "sops_mac=": "dotenv", "[sops]": "ini"}
)

// HasCiphertext reports whether a text has a value in it that SOPS has encrypted.
func HasCiphertext(text string) bool {
	return strings.Contains(text, ciphertextStart) && ciphertext.MatchString(text)
}

// File is an encrypted file.
type File struct {
	format string
	data   []byte
}

// Open returns the encrypted file that data is, or nil if it is none. The content decides, not the name.
func Open(name string, data []byte) *File {
	if !bytes.Contains(data, []byte(ciphertextStart)) {
		return nil
	}
	// An editor or Git may have added these, and sops does not accept them in every format.
	data = bytes.ReplaceAll(bytes.TrimPrefix(data, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))
	var fields map[string]json.RawMessage
	switch start := metadataStart.Find(data); {
	case start != nil:
		return &File{format: textFormats[string(start)], data: data}
	case json.Unmarshal(data, &fields) != nil || fields["sops"] == nil:
		return nil
	case len(fields) == 2 && bytes.HasPrefix(fields["data"], []byte(`"`)) && filepath.Ext(name) != ".json":
		return &File{format: "binary", data: data}
	}
	return &File{format: "json", data: data}
}

// Error is why a file cannot be decrypted. It quotes no value.
type Error struct{ Cause, Fix string }

func (e *Error) Error() string { return e.Cause + "; " + e.Fix }

// decryptions has a function for each ciphertext, so that a file that is read twice costs one request to a key service.
var decryptions sync.Map

// Decrypt returns the plaintext, whose MAC sops has checked. Its error is an [Error].
func (f *File) Decrypt() ([]byte, error) {
	once, _ := decryptions.LoadOrStore(f.format+string(f.data), sync.OnceValues(f.decrypt))
	decrypt, _ := once.(func() ([]byte, error))
	return decrypt()
}

func (f *File) decrypt() ([]byte, error) {
	if err := checkVersion(); err != nil {
		return nil, err
	}
	command := exec.Command("sops", "decrypt", "--input-type", f.format, "--output-type", f.format) //nolint:noctx // A render cannot be cancelled.
	command.Stdin = bytes.NewReader(f.data)
	plaintext, err := command.Output()
	if err == nil {
		return plaintext, nil
	}
	// What sops prints about a damaged file quotes its values, or a hash of them.
	switch exit, _ := errors.AsType[*exec.ExitError](err); {
	case exit == nil:
	case exit.ExitCode() == exitNoKey:
		return nil, &Error{"sops has no key for this file", "give it one, for example in SOPS_AGE_KEY_FILE; 'sops decrypt' on the file lists the keys that it tried"}
	case exit.ExitCode() == exitBadMAC, exit.ExitCode() == exitNoMAC, exit.ExitCode() == exitBadValue:
		return nil, &Error{
			"the file fails its MAC check, so it was changed without sops (Flux does not check this)",
			"restore it, or review it with 'sops edit --ignore-mac' and save it again",
		}
	}
	return nil, &Error{fmt.Sprintf("sops cannot decrypt this file (%v)", err), "run 'sops decrypt' on it to see why"}
}

var checkVersion = sync.OnceValue(func() error {
	output, err := exec.Command("sops", "--version", "--disable-version-check").Output()
	if err != nil && !errors.As(err, new(*exec.ExitError)) {
		return &Error{"the file is encrypted, and there is no sops to decrypt it", install}
	}
	found, err := version.ParseGeneric(regexp.MustCompile(`\d+\.\d+\.\d+`).FindString(string(output)))
	if err != nil || found.LessThan(version.MustParseGeneric(oldestVersion)) {
		return &Error{"the file is encrypted, and the sops on PATH is too old to decrypt it in memory", install}
	}
	return nil
})
