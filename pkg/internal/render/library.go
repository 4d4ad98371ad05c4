package render

import (
	"bytes"
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/yamldoc"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// runLibrary has the library render the whole tree. What is known of the tree comes from the files that it reads.
func (b *build) runLibrary(dir string, result *Result) error {
	files := &survey{disk: &disk{FileSystem: filesys.MakeFsOnDisk()}, build: b, trace: result.Trace, declared: map[string][]declaration{}}
	output, err := krusty.MakeKustomizer(b.opts.forLibrary()).Run(files, dir)
	if files.refused != nil || err != nil {
		return cmp.Or(files.refused, files.explain(err))
	}
	if b.opts.ManagedByLabel || files.root != nil && slices.Contains(files.root.BuildMetadata, types.ManagedByLabelOption) {
		// The library has put this program's version in the label.
		if err := managedByLabel().Transform(output); err != nil {
			return err
		}
	}
	for _, res := range output.Resources() {
		source := files.sourceOf(res)
		printed, err := yamldoc.NewOutput(&res.RNode)
		if err != nil {
			return yamldoc.Unprintable(&res.RNode, yamldoc.Edit{At: source}.Apply(nil, res.YNode()))
		}
		result.objects = append(result.objects, rendered{Output: printed, id: res.CurId(), source: source, hashed: files.isHashed(res)})
	}
	return nil
}

// survey is a file system that holds what the library reads to the limits, and notes what it declares.
type survey struct {
	*disk

	build *build
	trace *trace.Trace
	root  *kustomization
	// listed has the role of each file that a kustomization names as YAML.
	listed   map[string]trace.Role
	declared map[string][]declaration
	// refused is a file past a limit, and faulty one that could not be parsed.
	refused, faulty error
}

type declaration struct {
	name      string
	at        manifest.Position
	generated bool
}

func (s *survey) ReadFile(path string) ([]byte, error) {
	name := relative(s.build.workDir, path)
	data, err := s.disk.ReadFile(path)
	if errors.Is(err, errTooLarge) || len(data) > maxFileSize {
		s.refused = loadError(errTooLarge, name, place(name))
	} else if err != nil {
		return nil, err
	}
	if s.refused == nil && bytes.ContainsRune(data, '*') && bytes.ContainsRune(data, '&') {
		s.refused = s.build.parser.CheckAliases(yamldoc.FileText(name, data))
	}
	if s.refused != nil {
		return nil, s.refused
	}
	// The library clones a remote base into a temporary directory of this name.
	file := &trace.File{Name: name, Remote: strings.Contains(path, string(filepath.Separator)+"kustomize-") && !filepath.IsLocal(name)}
	if slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path)) {
		s.noteKustomization(file, filepath.Dir(path), data)
	} else if role, listed := s.listed[path]; listed {
		s.noteObjects(file, role, data)
	}
	return data, nil
}

func (s *survey) noteKustomization(file *trace.File, dir string, data []byte) {
	file.Role, s.trace.Files = trace.Kustomization, append(s.trace.Files, file)
	k, err := s.build.parseKustomization(file, data)
	if err != nil {
		s.faulty = cmp.Or(s.faulty, err)
		return
	}
	if s.root == nil {
		s.root, s.listed = k, map[string]trace.Role{}
	}
	for _, path := range k.Resources {
		s.listed[filepath.Join(dir, path)] = trace.Resources
	}
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) {
		s.listed[filepath.Join(dir, patch.Path)] = trace.MergePatch
	}
	for _, path := range k.PatchesStrategicMerge {
		s.listed[filepath.Join(dir, string(path))] = trace.MergePatch
	}
	for kind, field := range map[string]string{manifest.ConfigMap.Kind: "configMapGenerator", manifest.Secret.Kind: "secretGenerator"} {
		for _, entry := range k.root.Setting(field).Items() {
			s.declared[kind] = append(s.declared[kind], declaration{name: entry.Setting("name").Text(), at: entry.At, generated: true})
		}
	}
}

func (s *survey) noteObjects(file *trace.File, role trace.Role, data []byte) {
	file.Role, s.trace.Files = role, append(s.trace.Files, file)
	text := yamldoc.FileText(file.Name, data)
	objects, err := s.build.parser.Objects(text, file)
	if role == trace.MergePatch && len(file.Documents) > 0 && file.Documents[0].Is(trace.List) {
		file.Role = trace.JSONPatch
		_, _ = s.build.parser.Settings(text, file) // The library reports a faulty patch.
	} else if role == trace.Resources {
		s.faulty = cmp.Or(s.faulty, err)
		for _, o := range objects {
			ref := o.Root.Ref()
			s.declared[ref.Kind] = append(s.declared[ref.Kind], declaration{name: ref.Name, at: o.Root.At})
		}
	}
}

// declarationOf returns the declaration with the longest name that an object's name still holds.
func (s *survey) declarationOf(res *resource.Resource) (best declaration) {
	name := res.GetName()
	for _, d := range s.declared[res.GetKind()] {
		if len(d.name) > len(best.name) && strings.Contains(name, d.name) {
			best = d
		}
	}
	return best
}

func (s *survey) sourceOf(res *resource.Resource) manifest.Position {
	return cmp.Or(s.declarationOf(res).at, place(s.root.file.Name))
}

// isHashed reports whether an object's name ends in the hash of its content, or in some hash after a generator's name.
func (s *survey) isHashed(res *resource.Resource) bool {
	family, suffix, ok := manifest.SplitHash(res.GetName())
	if !ok || res.GetKind() != manifest.ConfigMap.Kind && res.GetKind() != manifest.Secret.Kind {
		return false
	}
	hash, err := res.Hash(s.build.factory.RF().Hasher())
	d := s.declarationOf(res)
	return err == nil && hash == suffix || d.generated && strings.Contains(family, d.name)
}

func (s *survey) explain(err error) error {
	switch {
	case err == nil || s.faulty != nil || s.root == nil:
		return cmp.Or(s.faulty, err)
	case strings.Contains(err.Error(), "must specify --enable-helm"):
		return failure(place(s.root.file.Name), "pass --enable-helm", "the tree has helmCharts, which would run helm")
	}
	return explain(err, place(s.root.file.Name), "", "")
}
