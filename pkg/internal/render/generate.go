package render

import (
	"bufio"
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"sigs.k8s.io/kustomize/api/ifc"
	"sigs.k8s.io/kustomize/api/kv"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/yamldoc"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

func (l *layer) generate() error {
	var tasks []task
	for i, args := range l.k.ConfigMapGenerator {
		args.Options = types.MergeGlobalOptionsIntoLocal(args.Options, l.k.GeneratorOptions)
		tasks = append(tasks, l.as("ConfigMapGenerator").configMapTask(args, l.k.entry(i, "configMapGenerator")))
	}
	for i, args := range l.k.SecretGenerator {
		args.Options = types.MergeGlobalOptionsIntoLocal(args.Options, l.k.GeneratorOptions)
		tasks = append(tasks, l.as("SecretGenerator").secretTask(args, l.k.entry(i, "secretGenerator")))
	}
	tasks = append(tasks, l.as("HelmChartInflationGenerator").chartTasks()...)
	plugins, err := l.pluginTasks(trace.Generators, l.k.Generators, (*layer).generatorPlugin)
	if err != nil {
		return err
	}
	return l.runTasks(append(tasks, plugins...)...)
}

func (l *layer) configMapTask(args types.ConfigMapArgs, entry *trace.Node) task {
	return l.generatorTask(trace.ConfigMapGenerate, args.GeneratorArgs, entry, func(pairs ifc.KvLoader) (*resource.Resource, error) {
		return l.factory.RF().MakeConfigMap(pairs, &args)
	})
}

func (l *layer) secretTask(args types.SecretArgs, entry *trace.Node) task {
	return l.generatorTask(trace.SecretGenerate, args.GeneratorArgs, entry, func(pairs ifc.KvLoader) (*resource.Resource, error) {
		return l.factory.RF().MakeSecret(pairs, &args)
	})
}

func (l *layer) generatorTask(directive trace.Directive, args types.GeneratorArgs, entry *trace.Node,
	generate func(ifc.KvLoader) (*resource.Resource, error),
) task {
	step := l.newStep(directive, entry)
	return task{step: step, run: func() error {
		if args.Name == "" {
			return failure(step.At, "give it one", "this generator has no name")
		}
		if err := l.readPairs(step, args.KvPairSources, entry); err != nil {
			return err
		}
		values := make(map[string]*trace.Node, len(step.Pairs))
		for _, pair := range step.Pairs {
			if first := values[pair.Key]; first != nil {
				return failure(pair.At, "keep one of the two", "this key of %s is given already at %s", args.Name, first.At)
			}
			values[pair.Key], pair.Value.Secret = pair.Value, pair.Value.Secret || directive == trace.SecretGenerate
		}
		res, err := generateInParts(step.Pairs, func(pairs []trace.Pair) (*resource.Resource, error) { return generate(knownPairs{pairs, l.validator}) })
		if err != nil {
			return err
		}
		return l.absorb(step, res, dataEdit(step.At, values))
	}}
}

// dataEdit places each key of a generated ConfigMap or Secret where its value came from.
func dataEdit(at manifest.Position, values map[string]*trace.Node) yamldoc.Edit {
	return yamldoc.Edit{At: at, Source: func(path []string, _ *trace.Node) *trace.Node {
		if len(path) == 2 && path[0] != "metadata" {
			return values[path[1]]
		}
		return nil
	}}
}

// absorb adds a generated object, or lets it merge with or replace the one that has its identity.
func (l *layer) absorb(step *trace.Step, res *resource.Resource, edit yamldoc.Edit) error {
	if err := l.annotateGenerated(res); err != nil {
		return err
	}
	id := res.CurId()
	holders := l.objects.everHolding(id)
	overrides := res.Behavior() == types.BehaviorMerge || res.Behavior() == types.BehaviorReplace
	switch {
	case len(holders) == 0 && !overrides:
		return l.declare(step, res, edit.Apply(nil, res.YNode()))
	case len(holders) == 0:
		return failure(step.At, "check the name and the namespace, or drop 'behavior'", "there is no %s to %s", describe(id), res.Behavior())
	case len(holders) > 1:
		return failure(step.At, "name its namespace, or use its current name", "this generator could override any of %s", describeAll(holders))
	case !overrides:
		return failure(step.At, "add 'behavior: merge' or 'behavior: replace'", "%s exists already", describeAll(holders))
	}
	return l.apply(operation{step: step, edit: edit, run: func(o *object) error {
		old := o.res
		o.res = res
		return l.override(old, res)
	}}, holders)
}

// knownPairs hands the library the pairs that have been read already.
type knownPairs struct {
	pairs     []trace.Pair
	validator ifc.Validator
}

func (r knownPairs) Validator() ifc.Validator { return r.validator }

func (r knownPairs) Load(types.KvPairSources) ([]types.Pair, error) {
	pairs := make([]types.Pair, len(r.pairs))
	for i, pair := range r.pairs {
		pairs[i] = types.Pair{Key: pair.Key, Value: pair.Value.Value}
	}
	return pairs, nil
}

// readPairs reads a generator's sources one by one, to know where each pair stands.
func (l *layer) readPairs(step *trace.Step, sources types.KvPairSources, entry *trace.Node) error {
	for i, path := range sources.EnvSources {
		data, err := l.files.read(path, item(entry, "envs", i).At)
		if err != nil {
			return err
		}
		file := l.files.newFile(path, trace.Env)
		l.trace.Files = append(l.trace.Files, file)
		text, err := l.decrypted(file, data)
		if err != nil {
			return err
		}
		pairs, err := parseEnv(file, text.Data)
		markDecrypted(pairs, text)
		if step.Pairs = append(step.Pairs, pairs...); err != nil {
			return err
		}
	}
	library := kv.NewLoader(l.files, l.validator)
	for i, literal := range sources.LiteralSources {
		text := item(entry, "literals", i)
		pairs, err := library.Load(types.KvPairSources{LiteralSources: []string{literal}})
		if err != nil {
			return failure(text.At, "write it as KEY=VALUE", "this literal has no key, or no =")
		}
		value := &trace.Node{Kind: trace.String, At: text.At, TextLine: text.TextLine, Value: pairs[0].Value}
		step.Pairs = append(step.Pairs, trace.Pair{Key: pairs[0].Key, At: text.At, Value: value})
	}
	for i, source := range sources.FileSources {
		at := item(entry, "files", i).At
		path := source[strings.LastIndex(source, "=")+1:]
		pairs, err := library.Load(types.KvPairSources{FileSources: []string{source}})
		switch {
		case err == nil:
		case strings.Contains(err.Error(), `source "`):
			return failure(at, "write it as PATH or KEY=PATH", "this entry names no file")
		case step.Directive == trace.SecretGenerate:
			// What follows an = may be a value that was meant as a literal.
			return loadError(err, source, at)
		default:
			return loadError(err, path, at)
		}
		file := l.files.newFile(path, trace.Data)
		l.trace.Files = append(l.trace.Files, file)
		text, err := l.decrypted(file, []byte(pairs[0].Value))
		if err != nil {
			return err
		}
		value := &trace.Node{Kind: trace.String, At: text.Start, TextLine: 1, Value: string(text.Data), Secret: text.Ciphertext != nil}
		step.Pairs = append(step.Pairs, trace.Pair{Key: pairs[0].Key, At: at, Value: value})
	}
	return nil
}

// parseEnv reads an envs file as kustomize does: without a shell's quoting, and only up to a line of 64 KiB.
func parseEnv(file *trace.File, data []byte) ([]trace.Pair, error) {
	var pairs []trace.Pair
	at := manifest.Position{File: file.Name}
	lines := bufio.NewScanner(bytes.NewReader(data))
	for lines.Scan() {
		line := lines.Text()
		if at.Line++; !utf8.ValidString(line) {
			return pairs, failure(at, "save the file as UTF-8", "this line is not UTF-8")
		}
		if at.Line == 1 {
			line = strings.TrimPrefix(line, "\ufeff")
		}
		key, value, _ := strings.Cut(strings.TrimLeftFunc(line, unicode.IsSpace), "=")
		if key != "" && key[0] != '#' {
			pairs = append(pairs, trace.Pair{Key: key, At: at, FromEnv: true, Value: &trace.Node{Kind: trace.String, At: at, Value: value}})
		}
	}
	if lines.Err() != nil {
		file.IgnoredFrom = at.Line + 1
	}
	return pairs, nil
}
