package overlay

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render"
)

// outline is what a kustomization names, as far as that is known without a render. Its paths are as written.
type outline struct {
	component bool
	// entries are files, or the folders of other layers.
	entries []string
	files   []string
	// charts are folders, of which helm reads every file.
	charts []string
	// open is true if the layer may read more than it names: it has plugins, or it cannot be parsed.
	open bool
}

// outlines parses each text once, as most kustomizations are the same in both versions of a repository.
type outlines struct{ byText sync.Map }

// of returns the outline of a folder's kustomization, or nil if it has none.
func (o *outlines) of(tree *render.Tree, dir string) *outline {
	name := kustomizationIn(tree, dir)
	if name == "" {
		return nil
	}
	text, err := tree.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return &outline{open: true}
	}
	parsed, _ := o.byText.LoadOrStore(string(text), sync.OnceValue(func() *outline { return parseOutline(text) }))
	return parsed.(func() *outline)()
}

// kustomizationIn returns the name of a folder's kustomization, or "".
func kustomizationIn(tree *render.Tree, dir string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if _, isDir, err := tree.Resolve(filepath.Join(dir, name)); err == nil && !isDir {
			return name
		}
	}
	return ""
}

// parseOutline takes what it can from a faulty kustomization, so that its bases do not pass for overlays.
func parseOutline(text []byte) *outline {
	var k types.Kustomization
	err := yaml.Unmarshal(text, &k)
	k.FixKustomization()
	plugins := slices.Concat(k.Generators, k.Transformers, k.Validators)
	o := &outline{
		component: k.Kind == types.ComponentKind,
		entries:   slices.Concat(k.Resources, k.Components, plugins),
		files:     slices.Concat(konfig.RecognizedKustomizationFileNames(), k.Crds, k.Configurations, []string{k.OpenAPI["path"]}),
		open:      err != nil || len(plugins) > 0,
	}
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // Trees still use it.
		o.files = append(o.files, patch.Path)
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // Trees still use it.
		o.files = append(o.files, string(patch))
	}
	for _, replacement := range k.Replacements {
		o.files = append(o.files, replacement.Path)
	}
	for _, generator := range k.ConfigMapGenerator {
		o.addSources(generator.KvPairSources)
	}
	for _, generator := range k.SecretGenerator {
		o.addSources(generator.KvPairSources)
	}
	for _, chart := range k.HelmCharts {
		o.addChart(chart, *cmp.Or(k.HelmGlobals, &types.HelmGlobals{}))
	}
	o.files = slices.DeleteFunc(o.files, func(path string) bool { return path == "" })
	return o
}

func (o *outline) addSources(sources types.KvPairSources) {
	o.files = append(o.files, sources.EnvSources...)
	for _, source := range sources.FileSources {
		o.files = append(o.files, source[strings.Index(source, "=")+1:])
	}
}

func (o *outline) addChart(chart types.HelmChart, globals types.HelmGlobals) {
	home := cmp.Or(globals.ChartHome, types.HelmDefaultHome)
	if chart.Version != "" && chart.Repo != "" {
		home = filepath.Join(home, chart.Name+"-"+chart.Version)
	}
	o.charts = append(o.charts, filepath.Join(home, chart.Name))
	o.files = append(append(o.files, chart.ValuesFile), chart.AdditionalValuesFiles...)
}

// within returns the absolute form of a path that the kustomization in a folder names.
func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
