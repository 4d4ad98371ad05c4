package source

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"
)

// nameInRepository is the same in every clone, whatever its folder is called and however it spells the remote.
func nameInRepository(top, remote, inside string) string {
	const filler = `/\.` // A clone of "." has an origin that ends so.
	remote = strings.TrimRight(strings.TrimSuffix(strings.TrimRight(remote, filler), ".git"), filler)
	repository := cmp.Or(remote[strings.LastIndexAny(remote, `/\:`)+1:], filepath.Base(top))
	if inside != "." && notInPlainPath.MatchString(inside) {
		return uniqueLabel(strings.ToLower(repository) + "/" + inside) // Or eu-prod and eu/prod would prune each other.
	}
	return label(repository + "/" + inside)
}

// nameOfFolder takes enough of a path to tell one project's overlays/prod from another's.
func nameOfFolder(absolute string) string {
	const folders = 3
	parts := strings.Split(filepath.ToSlash(absolute), "/")
	return label(strings.Join(parts[max(0, len(parts)-folders):], "/"))
}

func nameOfRemote(address string) string {
	_, path, _ := strings.Cut(address, "://")
	return label(strings.ReplaceAll(cmp.Or(path, address), ".git", ""))
}

var (
	notInLabel     = regexp.MustCompile(`[^a-z0-9]+`)
	notInPlainPath = regexp.MustCompile(`[^a-z0-9/]`)
)

func slug(path string) string {
	return strings.Trim(notInLabel.ReplaceAllString(strings.ToLower(path), "-"), "-")
}

// label makes a DNS label. Where that loses more than punctuation, a digest keeps different paths apart.
func label(path string) string {
	name := slug(path)
	isASCII := !strings.ContainsFunc(path, func(r rune) bool { return r > unicode.MaxASCII })
	if name != "" && isASCII && len(name) <= validation.DNS1123LabelMaxLength {
		return name
	}
	return uniqueLabel(path)
}

func uniqueLabel(path string) string {
	name, sum := slug(path), sha256.Sum256([]byte(path))
	suffix := fmt.Sprintf("-%x", sum[:4])
	return strings.TrimLeft(strings.TrimRight(name[:min(len(name), validation.DNS1123LabelMaxLength-len(suffix))], "-")+suffix, "-")
}

// CheckName returns an error unless the name can be a release's.
func CheckName(name string) error {
	if len(validation.IsDNS1123Label(name)) == 0 {
		return nil
	}
	return fmt.Errorf("%q cannot name a release; use up to 63 lower-case letters, digits and dashes, such as %q", name, label(name))
}
