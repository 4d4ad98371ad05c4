package settings

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

const (
	// FileName is the file's name in an overlay.
	FileName = "kz.yaml"

	maxFileSize = 256 << 10
)

// Load reads an overlay's kz.yaml, if it has one. Its error is an [Error].
func Load(dir string) (Settings, error) {
	file := filepath.Join(dir, FileName)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return Settings{}, nil //nolint:nilerr // It is a remote overlay, or the render will say what is wrong.
	}
	if _, err := os.Lstat(file); errors.Is(err, fs.ErrNotExist) {
		return Settings{}, misnamed(filepath.Join(dir, "kz.yml"))
	}
	content, err := readBounded(file)
	if err != nil {
		return Settings{}, Mistakes{{manifest.Position{File: file}, "cannot be read: " + err.Error()}}.Err()
	}
	return Parse(file, content)
}

// misnamed refuses a file whose checks would otherwise be left out in silence.
func misnamed(file string) error {
	var mistakes Mistakes
	if _, err := os.Lstat(file); err == nil {
		mistakes.Addf(manifest.Position{File: file}, "kz does not read this file; rename it to %s", FileName)
	}
	return mistakes.Err()
}

func readBounded(file string) ([]byte, error) {
	if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	reader, err := os.Open(file)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer reader.Close()
	return io.ReadAll(io.LimitReader(reader, maxFileSize+1))
}

// Parse reads the content of a kz.yaml. Its error is an [Error] that lists every mistake.
func Parse(file string, content []byte) (Settings, error) {
	settings := Settings{File: file, Raw: content}
	d := &decoder{file: file}
	if len(content) > maxFileSize {
		d.Addf(manifest.Position{File: file}, "is larger than the limit of %d KiB", maxFileSize>>10)
	} else if root := d.onlyDocument(content); root != nil {
		d.decode(root, reflect.ValueOf(&settings).Elem(), FileName)
	}
	if err := d.Err(); err != nil {
		return Settings{}, err
	}
	return settings, nil
}

// onlyDocument returns the root of the one document that is not empty, or nil if there is none.
func (d *decoder) onlyDocument(content []byte) *yaml.Node {
	var root *yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root
		case err != nil:
			d.addSyntaxError(err, content)
			return nil
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case root != nil:
			d.Addf(d.at(document.Content[0]), "a second document starts here; remove the --- and merge the two")
			return nil
		default:
			root = document.Content[0]
		}
	}
}

var (
	syntaxError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	// The parser's words for these do not name them, and the first two cannot be seen.
	slips = []struct {
		pattern *regexp.Regexp
		message string
	}{
		{regexp.MustCompile(`(?m)^ *\t+ *[^\s#]`), "it is indented with a tab; use spaces"},
		{regexp.MustCompile(`(?m)(^ *|[:-])\x{a0}`), "it has a no-break space; use a plain one"},
		{regexp.MustCompile("(?m)^```"), "it has a Markdown fence; remove that"},
	}
)

func (d *decoder) addSyntaxError(err error, content []byte) {
	match := syntaxError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1])
	for _, slip := range slips {
		if at := slip.pattern.FindIndex(content); at != nil {
			if slipLine := bytes.Count(content[:at[0]], []byte("\n")) + 1; slipLine <= line+1 {
				d.Addf(manifest.Position{File: d.file, Line: slipLine}, "not valid YAML: %s", slip.message)
				return
			}
		}
	}
	d.Addf(manifest.Position{File: d.file, Line: max(line, 1)},
		"not valid YAML: %s; check the indentation, quotes and brackets from here on", match[2])
}
