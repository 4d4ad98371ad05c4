package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/yamldoc"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// kustomization is a kustomization file, both as settings and as text with lines.
type kustomization struct {
	types.Kustomization

	file *trace.File
	root *trace.Node
}

// readKustomization reads a layer's kustomization, and adds it to the trace even if it is faulty.
func (b *build) readKustomization(files *loader, log *trace.Trace, at manifest.Position) (*kustomization, error) {
	var (
		names []string
		data  []byte
	)
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		content, err := files.Load(name)
		if err == nil {
			names, data = append(names, name), content
		} else if errors.Is(err, errTooLarge) || errors.Is(err, fs.ErrPermission) {
			return nil, loadError(err, files.name(name), at)
		}
	}
	switch len(names) {
	case 0:
		return nil, failure(at, "add one, spelt just so, or name another directory", "%s has no kustomization.yaml", files.name("."))
	case 1:
		file := files.newFile(names[0], trace.Kustomization)
		log.Files = append(log.Files, file)
		return b.parseKustomization(file, data)
	}
	return nil, failure(at, "keep one", "%s has both %s and %s", files.name("."), names[0], names[1])
}

func (b *build) parseKustomization(file *trace.File, data []byte) (*kustomization, error) {
	root, parseErr := b.parser.Settings(yamldoc.FileText(file.Name, data), file)
	if parseErr != nil && !isMalformed(parseErr) {
		return nil, parseErr
	}
	k := &kustomization{file: file, root: cmp.Or(root, &trace.Node{At: place(file.Name)})}
	if err := k.Unmarshal(data); err != nil {
		return nil, cmp.Or(parseErr, settingsError(err, k.root))
	}
	k.FixKustomization()
	if k.CheckEmpty() != nil {
		return nil, failure(k.root.At, "list its files under resources, in its first document", "the kustomization is empty")
	}
	if problems := k.EnforceFields(); len(problems) > 0 {
		field, _, _ := strings.Cut(problems[0], " ")
		return nil, failure(k.field(field).At, "correct it", "%s", problems[0])
	}
	return k, nil
}

func isMalformed(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Malformed
}

// field returns a field's text, or the whole file's if it is missing.
func (k *kustomization) field(name string) *trace.Node { return setting(k.root, name) }

// entry returns the text of an item of a list. The items of further fields count as appended.
func (k *kustomization) entry(index int, fields ...string) *trace.Node {
	for _, field := range fields {
		items := k.root.Setting(field).Items()
		if index < len(items) {
			return items[index]
		}
		index -= len(items)
	}
	return k.root
}

// setting and item return a part of some text, or the whole if the part cannot be found: there is always a place to name.
func setting(node *trace.Node, key string) *trace.Node { return cmp.Or(node.Setting(key), node) }

func item(node *trace.Node, key string, index int) *trace.Node {
	return cmp.Or(node.Setting(key).Item(index), node)
}

// supported returns an error if the kustomization needs the library.
func (k *kustomization) supported() error {
	fields := []struct {
		name string
		used bool
	}{
		{"helmCharts", len(k.HelmCharts) > 0},
		{"validators", len(k.Validators) > 0},
		{"crds", len(k.Crds) > 0},
		{"openapi", len(k.OpenAPI) > 0},
		{"buildMetadata", slices.ContainsFunc(k.BuildMetadata, func(option string) bool { return option != types.ManagedByLabelOption })},
	}
	for _, field := range fields {
		if field.used {
			return &unsupportedError{at: k.field(field.name).At, what: field.name}
		}
	}
	return nil
}

// settingsError finds the line of a field that is unknown or has the wrong type.
func settingsError(err error, root *trace.Node) error {
	if _, quoted, found := strings.Cut(err.Error(), "json: unknown field "); found {
		key, _ := strconv.Unquote(quoted)
		field := findNode(root, func(node *trace.Node, _ trace.Trail) bool { return node.Key == key })
		if strings.ContainsAny(key, "= ") {
			return failure(field.At, "check its indentation", "kustomize knows no such field")
		}
		return failure(field.At, "check its spelling and its indentation", "kustomize knows no field %q here", key)
	}
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return explain(err, root.At, "", "")
	}
	keys := strings.Split(mismatch.Field, ".")
	key, kind := keys[len(keys)-1], kindNamed(mismatch.Value)
	field := findNode(root, func(node *trace.Node, above trace.Trail) bool {
		// Of a list of texts, the error names the list and means an item.
		inside := len(above) > 0 && strings.EqualFold(above.Up(1).Key, key)
		return node.Kind == kind && (inside || strings.EqualFold(node.Key, key))
	})
	wanted, fix := wantedType(mismatch.Type.Kind().String())
	return failure(field.At, fix, "%s needs %s here", cmp.Or(key, "the file"), wanted)
}

func kindNamed(jsonType string) trace.Kind {
	name, _, _ := strings.Cut(jsonType, " ")
	return map[string]trace.Kind{
		"string": trace.String, "number": trace.Number, "bool": trace.Bool, "object": trace.Map, "array": trace.List,
	}[name]
}

func wantedType(goKind string) (wanted, fix string) {
	switch goKind {
	case "string":
		return "text", "put the value in quotes"
	case "slice":
		return "a list", "start each item with a dash"
	case "map", "struct":
		return "a map", "write it as key: value"
	case "bool":
		return "true or false", "write one of the two, with no quotes"
	}
	return "a whole number", "write one, with no quotes"
}

// findNode returns the first node that matches, or the root.
func findNode(root *trace.Node, matches func(*trace.Node, trace.Trail) bool) *trace.Node {
	var found *trace.Node
	root.Walk(func(node *trace.Node, above trace.Trail) bool {
		if found == nil && matches(node, above) {
			found = node
		}
		return found == nil
	})
	return cmp.Or(found, root)
}
