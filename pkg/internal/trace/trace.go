// Package trace is the account of a render: the files that were read, and what each directive matched and changed.
// The renderer writes it; lint and explain read it.
package trace

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// Trace is the account of one render. That of a failed render ends where it failed.
type Trace struct {
	// Files has every file that was read, some more than once.
	Files []*File
	// Steps are in the order in which kustomize runs them.
	Steps []*Step
	// Output is empty when the render failed.
	Output []*Object
	// NameFields are the fields in which kustomize updates the name of a renamed object.
	NameFields []NameField
}

// NameField is a field that kustomize knows to hold the name of an object.
type NameField struct {
	// In is the type that has the field. An empty part stands for any.
	In schema.GroupVersionKind
	// Path is the keys that lead to the field, joined by slashes.
	Path string
	// Kind is that of the object which it names.
	Kind string
}

// Role is what a file is to the kustomization that names it.
type Role int

// The roles of files.
const (
	Resources Role = iota
	Kustomization
	MergePatch
	JSONPatch
	Replacements
	Env
	Data
	// Chart is a file of a Helm chart. Its documents are what it made, and have no lines.
	Chart
	// Program is a plugin's executable, or the directory that its container may mount. What it reads itself is not known.
	Program
)

// File is a file that was read, or a patch that stands inline in one.
type File struct {
	// Name is relative to the working directory. A remote file has its URL, without credentials.
	Name   string
	Role   Role
	Remote bool
	// Documents are those that kustomize reads.
	Documents []*Node
	// IgnoredFrom is the first line with content that kustomize does not read, or 0.
	IgnoredFrom int
	Encryption  Encryption
}

// Encryption says whether SOPS has encrypted a file, and what the render read of it.
type Encryption int

// The states of a file.
const (
	Plain Encryption = iota
	// Encrypted is a file whose ciphertext was read.
	Encrypted
	Decrypted
)

// Layer is one use of a kustomization.
type Layer struct {
	Component bool
}

// Directive is the field of a kustomization that asks for a step.
type Directive string

// The directives. A plugin's configuration counts as the field that does the same.
const (
	Resource          Directive = "resources"
	ConfigMapGenerate Directive = "configMapGenerator"
	SecretGenerate    Directive = "secretGenerator"
	HelmCharts        Directive = "helmCharts"
	Generators        Directive = "generators"
	StrategicMerge    Directive = "patchesStrategicMerge"
	Patches           Directive = "patches"
	JSON6902          Directive = "patchesJson6902"
	Namespace         Directive = "namespace"
	NamePrefix        Directive = "namePrefix"
	NameSuffix        Directive = "nameSuffix"
	Labels            Directive = "labels"
	CommonLabels      Directive = "commonLabels"
	CommonAnnotations Directive = "commonAnnotations"
	Replicas          Directive = "replicas"
	Images            Directive = "images"
	Replace           Directive = "replacements"
	Transformers      Directive = "transformers"
	Validators        Directive = "validators"
	BuildMetadata     Directive = "buildMetadata"
	Vars              Directive = "vars"
	// What kustomize does unasked, once all layers are done.
	HashSuffix    Directive = "hash suffix"
	NameReference Directive = "name reference"
	Finish        Directive = "output"
)

// IsPatch reports whether the directive lists patches.
func (d Directive) IsPatch() bool { return d == Patches || d == StrategicMerge || d == JSON6902 }

// Step is one entry of a directive at work.
type Step struct {
	Directive Directive
	At        manifest.Position
	// Layer is nil for what happens once all layers are done.
	Layer *Layer
	// Changes has an entry for each object that a patch matched, and for each that any other step changed.
	Changes []*Change
	// Misses are the step's targets that selected nothing.
	Misses []Miss
	// Failed is true for the step that ended the render.
	Failed bool

	// Patch is the text of a patch.
	Patch *File
	// Pairs are the keys that a generator was given.
	Pairs []Pair
	// Selectors is true when labels go into selectors too.
	Selectors bool
	// Partial is true when a replacement rewrites only a part of a value.
	Partial bool
}

// Change is what one step did to one object.
type Change struct {
	Step   *Step
	Object *Object
	// Before is nil when the step made the object, and After when it deleted it.
	Before, After *Node
	// Patch is the document of a merge patch, or the operations of a JSON patch.
	Patch *Node
}

// MostHints is how many misses of a layer say what was there to select. Each takes a look at all objects.
const MostHints = 20

// Miss is a target that selected nothing.
type Miss struct {
	At     manifest.Position
	Target Target
	// Rejected is true when a replacement's reject list took all that its target selected.
	Rejected bool
	// Among are the objects that were there to select.
	Among []Candidate
	// Deleted are objects that the target may have selected, had an earlier step not deleted them.
	Deleted []Candidate
	// Images are the images that were there to match, when the target is an image's name.
	Images []string
}

// Target is what a directive asks of an object. An empty field asks nothing.
type Target struct {
	Group, Version, Kind, Namespace, Name string
	LabelSelector, AnnotationSelector     string
	// NoNamespace is true when the target takes only an object in no namespace, or in default.
	NoNamespace bool
}

// Candidate is an object as a target saw it.
type Candidate struct {
	Object *Object
	Root   *Node
	// Names are those that the target could have used.
	Names []string
}

// Pair is a key that a generator was given.
type Pair struct {
	Key string
	// At is the line that gives the key.
	At    manifest.Position
	Value *Node
	// FromEnv is true for a line of an envs file.
	FromEnv bool
}

// Object is one object on its way through the layers.
type Object struct {
	// Source is where it was first declared.
	Source manifest.Position
	// Root is its latest content: for a deleted object, the last that it had.
	Root    *Node
	History []*Change
	// Hashed is true when its name got a hash suffix.
	Hashed bool
}

// Names returns every name that the object has had, the first one first.
func (o *Object) Names() []string { return o.past(func(ref manifest.Ref) string { return ref.Name }) }

// Namespaces returns every namespace that the object has been in, with "" for none.
func (o *Object) Namespaces() []string {
	return o.past(func(ref manifest.Ref) string { return ref.Namespace })
}

func (o *Object) past(part func(manifest.Ref) string) []string {
	var values []string
	for _, change := range o.History {
		if value := part(change.After.Ref()); change.After != nil && !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	return values
}

// GVK returns the type of the object whose root this is.
func (n *Node) GVK() schema.GroupVersionKind {
	group, version, found := strings.Cut(n.Get("apiVersion").Text(), "/")
	if !found {
		group, version = "", group
	}
	return schema.GroupVersionKind{Group: group, Version: version, Kind: n.Get("kind").Text()}
}

// Ref returns the identity of the object whose root this is.
func (n *Node) Ref() manifest.Ref {
	metadata := n.Get("metadata")
	return manifest.NewRef(n.GVK().GroupKind(), metadata.Get("namespace").Text(), metadata.Get("name").Text())
}
