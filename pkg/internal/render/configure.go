package render

import (
	"cmp"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/fieldspecs"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/yamldoc"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// configure merges the default field specs and the layer's own. The result depends on the order of the merges.
func (l *layer) configure() error {
	at, own := l.k.field("configurations").At, l.configs.Default
	if err := l.mergeFiles(&own, "configurations", l.k.Configurations, parseConfiguration); err != nil {
		return err
	}
	if err := l.mergeConfig(&l.config, own, at); err != nil {
		return err
	}
	return l.mergeFiles(&l.config, "crds", l.k.Crds, parseDefinitions)
}

// mergeFiles merges the files that a field lists with each other, and then into a config.
func (l *layer) mergeFiles(into **fieldspecs.Config, field string, paths []string, parse func([]byte, *trace.Node) (*fieldspecs.Config, error)) error {
	if len(paths) == 0 {
		return nil
	}
	at, listed := l.k.field(field).At, l.configs.Empty
	for i, path := range paths {
		data, err := l.files.read(path, l.k.entry(i, field).At)
		if err != nil {
			return err
		}
		file := l.files.newFile(path, trace.Data)
		l.trace.Files = append(l.trace.Files, file)
		root, parseErr := l.parser.Settings(yamldoc.FileText(file.Name, data), file)
		if parseErr != nil && !isMalformed(parseErr) {
			return parseErr
		}
		config, err := parse(data, cmp.Or(root, &trace.Node{At: place(file.Name)}))
		if err != nil {
			return cmp.Or(parseErr, err)
		}
		if err := l.mergeConfig(&listed, config, at); err != nil {
			return err
		}
	}
	return l.mergeConfig(into, listed, at)
}

func parseConfiguration(data []byte, root *trace.Node) (*fieldspecs.Config, error) {
	config, err := fieldspecs.Parse(data)
	if err != nil {
		return nil, settingsError(err, root)
	}
	return config, nil
}

func parseDefinitions(data []byte, root *trace.Node) (*fieldspecs.Config, error) {
	config, err := fieldspecs.ParseDefinitions(data)
	return config, explain(err, root.At, "", "list only OpenAPI definitions under crds; a CustomResourceDefinition goes under resources")
}

func (b *build) mergeConfig(into **fieldspecs.Config, added *fieldspecs.Config, at manifest.Position) error {
	merged, err := b.configs.Merge(*into, added)
	if err != nil {
		return explain(err, at, "", "make the files under configurations agree with each other and with kustomize's defaults")
	}
	*into = merged
	return nil
}
