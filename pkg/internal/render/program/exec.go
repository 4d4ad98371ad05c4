package program

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"
)

// execPlugin is an executable in kustomize's plugin directory. Its first argument is a file with its configuration.
type execPlugin struct {
	path, dir string
	args      []string
	config    []byte
}

func newExecPlugin(config []byte, host Host, groupVersion []string, kind string) (Program, error) {
	relative := filepath.Join(filepath.Join(groupVersion...), strings.ToLower(kind), kind)
	home, err := konfig.DefaultAbsPluginHome(filesys.MakeFsOnDisk())
	plugin := execPlugin{path: filepath.Join(home, relative), dir: host.Dir, config: config}
	if _, statErr := os.Stat(plugin.path); err != nil || statErr != nil {
		return Program{}, fmt.Errorf("it is not installed as %s in $%s or ~/.config/kustomize/plugin", relative, konfig.KustomizePluginHomeEnv)
	}
	plugin.args, err = arguments(config, host)
	return Program{Path: plugin.path, Run: plugin.run}, err
}

func arguments(config []byte, host Host) ([]string, error) {
	var fields struct{ ArgsOneLiner, ArgsFromFile string }
	if err := yaml.Unmarshal(config, &fields); err != nil {
		return nil, errors.New("argsOneLiner and argsFromFile must be text")
	}
	args, err := splitWords(fields.ArgsOneLiner)
	if err != nil || fields.ArgsFromFile == "" {
		return args, err
	}
	content, err := host.ReadFile(fields.ArgsFromFile)
	for line := range strings.SplitSeq(string(content), "\n") {
		if arg := strings.TrimLeft(line, " "); arg != "" {
			args = append(args, arg)
		}
	}
	return args, err
}

// splitWords reads a line with a shell's quotes, escapes and comment. As in kustomize, an empty word is dropped.
func splitWords(line string) ([]string, error) {
	var (
		parts  = regexp.MustCompile(`(?s)#.*|\s+|'[^']*'|"(?:[^"\\]|\\.)*"|\\.?|.`)
		escape = regexp.MustCompile(`(?s)\\(.?)`)
		words  []string
		word   string
	)
	for _, part := range append(parts.FindAllString(line, -1), " ") {
		switch {
		case part == `'` || part == `"`:
			return nil, errors.New("argsOneLiner has a quote that is not closed")
		case part[0] == '\'':
			word += part[1 : len(part)-1]
		case part[0] == '"':
			word += escape.ReplaceAllString(part[1:len(part)-1], "$1")
		case part[0] != '#' && strings.TrimSpace(part) != "":
			word += escape.ReplaceAllString(part, "$1")
		case word != "":
			words, word = append(words, word), ""
		}
	}
	return words, nil
}

func (p execPlugin) run(input []byte) ([]byte, error) {
	file, err := os.CreateTemp("", "kust-plugin-config-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.Write(p.config)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	command := exec.Command(p.path, append([]string{file.Name()}, p.args...)...) //nolint:noctx // A render cannot be cancelled; it ends with the process.
	command.Dir, command.Stdin = p.dir, bytes.NewReader(input)
	command.Env = append(os.Environ(), "KUSTOMIZE_PLUGIN_CONFIG_ROOT="+p.dir)
	// Linux starts no program that has a longer variable.
	const longestVariable = 128<<10 - 1
	if variable := "KUSTOMIZE_PLUGIN_CONFIG_STRING=" + string(p.config); len(variable) <= longestVariable {
		command.Env = append(command.Env, variable)
	}
	output, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = fmt.Errorf("%w: %s", err, exit.Stderr)
	}
	return output, err
}
