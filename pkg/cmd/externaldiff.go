package cmd

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/change"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/printer"
)

const externalDiffVariable = "KUBECTL_EXTERNAL_DIFF"

// kubectl drops every other argument, so a setting that works there works the same here.
var plainArgument = regexp.MustCompile(`^[a-zA-Z0-9=-]+$`)

// runExternalDiff gives the user's program two directories, as kubectl diff does.
func (a *app) runExternalDiff(ctx context.Context, setting string, objects []change.Versions) error {
	scratch, err := os.MkdirTemp("", "kz-diff-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	live, merged := filepath.Join(scratch, "LIVE"), filepath.Join(scratch, "MERGED")
	if err := errors.Join(os.Mkdir(live, 0o700), os.Mkdir(merged, 0o700)); err != nil {
		return err
	}
	for _, object := range objects {
		name := diffFileName(object)
		if err := errors.Join(a.writeYAML(filepath.Join(live, name), object.Before), a.writeYAML(filepath.Join(merged, name), object.After)); err != nil {
			return err
		}
	}

	words := strings.Fields(setting)
	arguments := slices.DeleteFunc(words[1:], func(word string) bool { return !plainArgument.MatchString(word) })
	program := exec.CommandContext(ctx, words[0], append([]string{live, merged}, arguments...)...) //nolint:gosec // The user chose it.
	program.Stdin, program.Stdout, program.Stderr = a.streams.In, a.streams.Out, a.streams.ErrOut
	if err := program.Run(); err != nil && program.ProcessState.ExitCode() != 1 {
		return fmt.Errorf("%s=%s failed: %w; correct the variable, or unset it", externalDiffVariable, setting, err)
	}
	return nil
}

func diffFileName(object change.Versions) string {
	const maxLength = 200 // A file's name must be shorter than the longest that an object may have.
	ref := object.Ref
	name := url.QueryEscape(strings.TrimPrefix(strings.Join([]string{ref.Group, ref.Kind, ref.Namespace, ref.Name}, "."), "."))
	if len(name) > maxLength {
		name = fmt.Sprintf("%s-%x", name[:maxLength], crc32.ChecksumIEEE([]byte(name)))
	}
	return name
}

// writeYAML writes an empty file for an object that does not exist.
func (a *app) writeYAML(path string, content map[string]any) error {
	var text []byte
	if content != nil {
		var err error
		if text, err = yaml.Marshal(a.secrets.Content(content)); err != nil {
			return err
		}
	}
	return os.WriteFile(path, []byte(printer.Defuse(string(text))), 0o600)
}
