package render

import (
	"bytes"
	"errors"
	"regexp"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/yamldoc"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/sops"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// decryptedInCluster finds a kind, such as SopsSecret, whose operator needs the ciphertext.
var decryptedInCluster = regexp.MustCompile(`(?m)^(kind|\s*"kind"): *["']?\w*Sops\w*`)

// decrypted returns a file's text: with [Options.Decrypt], that of an encrypted file is its plaintext.
// Only manifests, patches and generators' sources come through here. What Helm or a plugin reads may end up on disk.
func (b *build) decrypted(file *trace.File, data []byte) (yamldoc.Text, error) {
	text, encrypted := yamldoc.FileText(file.Name, data), sops.Open(file.Name, data)
	if encrypted == nil {
		return text, nil
	}
	if file.Encryption = trace.Encrypted; !b.opts.Decrypt || file.Role == trace.Resources && decryptedInCluster.Match(data) {
		return text, nil
	}
	plaintext, err := encrypted.Decrypt()
	if why, failed := errors.AsType[*sops.Error](err); failed {
		return text, failure(place(file.Name), why.Fix, "%s", why.Cause)
	}
	file.Encryption, text.Data, text.Ciphertext = trace.Decrypted, plaintext, data
	return text, nil
}

// markDecrypted marks as secret each pair of an envs file that the ciphertext does not show.
func markDecrypted(pairs []trace.Pair, text yamldoc.Text) {
	if text.Ciphertext == nil {
		return
	}
	shown := map[string]bool{}
	for line := range bytes.Lines(text.Ciphertext) {
		shown[string(bytes.TrimRight(line, "\r\n"))] = true
	}
	for _, pair := range pairs {
		pair.Value.Secret = !shown[pair.Key+"="+pair.Value.Value]
	}
}

// isUnreadable reports whether a patch can be left out by a render that has no key: even its object's name is encrypted.
func (b *build) isUnreadable(patch mergePatch) bool {
	return b.opts.Keyless && sops.HasCiphertext(patch.res.GetKind()+patch.res.GetName())
}

// withDecryptHint adds to the error of a render that has read ciphertext, which may be the cause.
func withDecryptHint(err error, files []*trace.File, opts Options) error {
	failed, ok := errors.AsType[*Error](err)
	var names []string
	for _, file := range files {
		if file.Encryption == trace.Encrypted {
			names = append(names, file.Name)
		}
	}
	if ok && len(names) > 0 && !opts.Decrypt {
		failed.Fix += "; or pass --decrypt, if the cause is the ciphertext in " + manifest.Some(names)
	}
	return err
}
