package render

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/joho/godotenv"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/yamldoc"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// ksopsConfig configures ksops, a generator plugin that kz stands in for.
type ksopsConfig struct {
	// Files hold manifests.
	Files      []string      `json:"files"`
	SecretFrom []ksopsSecret `json:"secretFrom"`
}

type ksopsSecret struct {
	Metadata    types.ObjectMeta `json:"metadata"`
	Type        string           `json:"type"`
	Files       []string         `json:"files"`
	BinaryFiles []string         `json:"binaryFiles"`
	Envs        []string         `json:"envs"`
}

// secretManifest is what ksops prints for an entry of secretFrom.
type secretManifest struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Metadata   types.ObjectMeta  `json:"metadata"`
	Type       string            `json:"type,omitempty"`
	StringData map[string]string `json:"stringData,omitempty"`
	Data       map[string][]byte `json:"data,omitempty"`

	// sources has the place of each key's value.
	sources map[string]*trace.Node
}

// ksops is that generator at work.
type ksops struct{ *external }

// standsInForKsops is false where the user has asked for the plugin itself.
func (l *layer) standsInForKsops(config pluginConfig) bool {
	return config.id.Group == "viaduct.ai" && strings.EqualFold(config.id.Kind, "ksops") && (l.opts.Decrypt || !l.opts.Plugins)
}

func (l *layer) ksopsTask(config pluginConfig) ([]task, error) {
	if !l.opts.Decrypt && !l.opts.Keyless {
		return nil, failure(config.text.At, "pass --decrypt, or --enable-alpha-plugins to run the plugin itself", "ksops generates objects from encrypted files")
	}
	k := ksops{&external{layer: l, config: config, step: l.newStep(trace.Generators, config.text)}}
	return decoded(config, func(settings *ksopsConfig) ([]task, error) {
		return []task{{step: k.step, run: func() error { return k.generate(settings) }}}, nil
	})
}

func (k ksops) generate(settings *ksopsConfig) error {
	if settings.Files == nil && settings.SecretFrom == nil {
		return failure(k.step.At, "give it files or secretFrom", "this ksops generator names no file")
	}
	for i, path := range settings.Files {
		text, file, err := k.read(path, trace.Resources, item(k.config.text, "files", i).At)
		if err != nil {
			return err
		}
		if err := k.absorbFile(text, file); err != nil {
			return err
		}
	}
	for i, from := range settings.SecretFrom {
		if err := k.generateSecret(from, item(k.config.text, "secretFrom", i).At); err != nil {
			return err
		}
	}
	return nil
}

// read is not held to the kustomization's directory, as the plugin is not. It reads only encrypted files.
func (k ksops) read(path string, role trace.Role, at manifest.Position) (yamldoc.Text, *trace.File, error) {
	data, err := k.files.load(path, true)
	if err != nil {
		return yamldoc.Text{}, nil, loadError(err, path, at)
	}
	file := k.files.newFile(path, role)
	k.trace.Files = append(k.trace.Files, file)
	text, err := k.decrypted(file, data)
	if file.Encryption == trace.Plain {
		err = failure(at, "encrypt it with sops", "%s is not encrypted, and ksops takes no other file", path)
	}
	return text, file, err
}

func (k ksops) absorbFile(text yamldoc.Text, file *trace.File) error {
	objects, err := k.parseObjects(text, file)
	if err != nil {
		return err
	}
	for _, object := range objects {
		res := &resource.Resource{RNode: *object.Node}
		if err := k.takeOptions(res); err != nil && file.Encryption != trace.Encrypted {
			return err
		}
		source := func(path []string, _ *trace.Node) *trace.Node { return object.Root.Follow(path...) }
		if err := k.absorb(k.step, res, yamldoc.Edit{At: object.Root.At, Source: source}); err != nil {
			return err
		}
	}
	return nil
}

func (k ksops) generateSecret(from ksopsSecret, at manifest.Position) error {
	secret := &secretManifest{
		APIVersion: "v1", Kind: manifest.Secret.Kind, Metadata: from.Metadata, Type: from.Type,
		StringData: map[string]string{}, Data: map[string][]byte{}, sources: map[string]*trace.Node{},
	}
	for i, entry := range slices.Concat(from.Files, from.BinaryFiles) {
		if err := k.addFile(secret, entry, i >= len(from.Files), at); err != nil {
			return err
		}
	}
	for _, path := range from.Envs {
		if err := k.addEnv(secret, path, at); err != nil {
			return err
		}
	}
	printed, err := yaml.Marshal(secret)
	if err != nil {
		return err
	}
	objects, err := k.parseObjects(yamldoc.Text{Data: printed, Start: at, Unaligned: true}, &trace.File{})
	if err != nil {
		return err
	}
	res := &resource.Resource{RNode: *objects[0].Node}
	if err := k.takeOptions(res); err != nil {
		return err
	}
	return k.absorb(k.step, res, dataEdit(at, secret.sources))
}

// addFile reads an entry of the form PATH or KEY=PATH.
func (k ksops) addFile(secret *secretManifest, entry string, binary bool, at manifest.Position) error {
	key, path, named := strings.Cut(entry, "=")
	if !named {
		key, path = filepath.Base(entry), entry
	}
	text, _, err := k.read(path, trace.Data, at)
	if secret.sources[key] = (&trace.Node{At: text.Start}); binary {
		secret.Data[key] = text.Data
	} else {
		secret.StringData[key] = string(text.Data)
	}
	return err
}

// addEnv reads a file with a shell's quoting, unlike kustomize's own generators.
func (k ksops) addEnv(secret *secretManifest, path string, at manifest.Position) error {
	text, file, err := k.read(path, trace.Data, at)
	if err != nil {
		return err
	}
	values, err := godotenv.UnmarshalBytes(text.Data)
	if file.Encryption == trace.Encrypted {
		maps.DeleteFunc(values, func(key, _ string) bool { return strings.HasPrefix(key, "sops_") })
	} else if err != nil { // Its message quotes the file.
		return failure(place(file.Name), "write each line as KEY=VALUE, and close each quote", "this is not an env file")
	}
	for key, value := range values {
		secret.StringData[key], secret.sources[key] = value, &trace.Node{At: text.Start}
	}
	return nil
}
