package render

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/parallel"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/yamldoc"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// layer is one kustomization at work on an accumulation.
type layer struct {
	*build
	*accumulation
	inherited

	files *loader
	k     *kustomization
	facts *trace.Layer
	// actor is the generator or transformer at work, if origins are tracked.
	actor *resource.Origin
}

// inherited is what a layer gets from those above it. Beside the build, it is all that a base's result depends on.
type inherited struct {
	// origin is the layer's directory as annotations name it, or nil if origins are not tracked.
	origin *resource.Origin
	// chartNamespace is the nearest 'namespace' above. A chart with none of its own is rendered for it.
	chartNamespace string
}

// task is a step that is ready to run.
type task struct {
	step *trace.Step
	run  func() error
	// estimate, if set, returns the work that the step would do on the objects as they are now.
	estimate func() int
}

// reference is a path under resources or the like, and where it stands.
type reference struct {
	path string
	at   manifest.Position
}

func (b *build) readLayer(files *loader, into *accumulation, at manifest.Position) (*layer, error) {
	k, err := b.readKustomization(files, into.trace, at)
	if err != nil {
		return nil, err
	}
	facts := &trace.Layer{Component: k.Kind == types.ComponentKind}
	return &layer{build: b, accumulation: into, files: files, k: k, facts: facts}, nil
}

// accumulate does all that the kustomization says, in kustomize's order.
func (l *layer) accumulate() error {
	for _, phase := range []func() error{
		l.setSchema, l.addResources, l.reidentify, l.configure, l.generate, l.addComponents, l.reidentify, l.transform, l.validate, l.bindVars,
	} {
		if err := phase(); err != nil {
			return err
		}
	}
	return nil
}

func (l *layer) newStep(directive trace.Directive, entry *trace.Node) *trace.Step {
	return &trace.Step{Directive: directive, At: entry.At, Layer: l.facts}
}

func (l *layer) runTasks(tasks ...task) error {
	if err := l.work.foresee(tasks); err != nil {
		return err
	}
	for _, t := range tasks {
		l.trace.Steps = append(l.trace.Steps, t.step)
		if err := parallel.Guard(t.run); err != nil {
			t.step.Failed = true
			return explain(err, t.step.At, string(t.step.Directive), "correct the entry")
		}
	}
	return nil
}

func (l *layer) addResources() error {
	references := make([]reference, len(l.k.Resources))
	for i, path := range l.k.Resources {
		references[i] = reference{path: path, at: l.k.entry(i, "resources", "bases").At}
	}
	return l.gather(references, l.accumulation)
}

// gather reads files and builds bases side by side, and takes them in as listed.
func (l *layer) gather(references []reference, into *accumulation) error {
	parts, errs := make([]*accumulation, len(references)), make([]error, len(references))
	_ = l.each(len(references), 1, func(i int) error { // Each error is dealt with in its turn.
		parts[i] = l.newAccumulation()
		errs[i] = parallel.Guard(func() error { return l.readResource(references[i], parts[i]) })
		return errs[i]
	})
	for i, part := range parts {
		if into.keepTrace(part); errs[i] != nil {
			return explain(errs[i], references[i].at, "", "")
		}
		if err := l.takeIn(part, into, references[i].at); err != nil {
			return err
		}
	}
	return nil
}

func (l *layer) takeIn(part, into *accumulation, at manifest.Position) error {
	for _, o := range part.objects.all() {
		if err := into.add(o, at); err != nil {
			return err
		}
	}
	into.deleted = append(into.deleted, part.deleted...)
	into.work.add(part.work)
	if part.config != l.configs.Empty {
		if err := l.mergeConfig(&into.config, part.config, at); err != nil {
			return err
		}
	}
	return into.addVars(part.vars)
}

// readResource tries a path as a file, and then as a directory or a repository.
func (l *layer) readResource(ref reference, into *accumulation) error {
	data, fileErr := l.files.Load(ref.path)
	if fileErr == nil {
		file := l.files.newFile(ref.path, trace.Resources)
		text, err := l.decrypted(file, data)
		if err != nil {
			return err
		}
		objects, err := l.parseObjects(text, file)
		// A repository's address may answer with a web page.
		if fileErr = err; err == nil || !isURL(ref.path) {
			into.trace.Files = append(into.trace.Files, file)
			return cmp.Or(err, l.annotateRead(objects, ref.path), l.declareAll(objects, into, ref.at))
		}
	}
	message := fileErr.Error()
	if errors.Is(fileErr, errTooLarge) || strings.HasPrefix(message, "HTTP Error") {
		return loadError(fileErr, ref.path, ref.at)
	}
	if l.takeShared(ref, into) {
		return nil
	}
	files, err := l.files.open(ref.path, ref.at)
	switch {
	case err == nil:
		defer files.close()
		return l.addLayer(files, into, ref, false)
	case isMalformed(fileErr):
		return fileErr
	case mayBeRemote(ref.path) || strings.Contains(message, "must resolve to a file") || strings.Contains(message, "is a directory"):
		return err
	}
	return loadError(fileErr, ref.path, ref.at)
}

// parseObjects reads objects or merge patches.
func (l *layer) parseObjects(text yamldoc.Text, file *trace.File) ([]yamldoc.Object, error) {
	if !l.ownsSchema && namesSchema(text.Data) {
		return nil, errNeedsSchema
	}
	return l.parser.Objects(text, file)
}

func (l *layer) declareAll(objects []yamldoc.Object, into *accumulation, at manifest.Position) error {
	step := &trace.Step{Directive: trace.Resource, At: at, Layer: l.facts}
	into.trace.Steps = append(into.trace.Steps, step)
	for _, parsed := range objects {
		if err := into.declare(step, &resource.Resource{RNode: *parsed.Node}, parsed.Root); err != nil {
			return err
		}
	}
	return nil
}

func (l *layer) addLayer(files *loader, into *accumulation, ref reference, component bool) error {
	at := ref.at
	if err := l.census.admit(files.Root(), at); err != nil {
		return err
	}
	l.visits.add(files.depth, files.Root())
	below, err := l.readLayer(files, into, at)
	switch {
	case err != nil:
		return err
	case component && !below.facts.Component:
		return failure(at, "list it under resources, or give it kind: Component", "%s is not a Component", files.name("."))
	case !component && below.facts.Component:
		return failure(at, "list it under components", "%s is a Component", files.name("."))
	}
	below.inherited = inherited{origin: l.originOf(ref.path), chartNamespace: cmp.Or(l.k.Namespace, l.chartNamespace)}
	return below.accumulate()
}

func (l *layer) addComponents() error {
	for i, path := range l.k.Components {
		at := l.k.entry(i, "components").At
		files, err := l.files.open(path, at)
		if err != nil {
			return err
		}
		err = l.addLayer(files, l.accumulation, reference{path, at}, true)
		files.close()
		// kustomize takes a component's result into an empty accumulation, which checks it again.
		added := l.config
		l.config = l.configs.Empty
		if err := cmp.Or(err, l.checkUnique(at), l.mergeConfig(&l.config, added, at)); err != nil {
			return err
		}
	}
	return nil
}

// collect prepares a task for each entry of a list.
func collect[T any](entries []T, prepare func(i int, entry T) ([]task, error)) ([]task, error) {
	tasks := make([][]task, len(entries))
	for i, entry := range entries {
		var err error
		if tasks[i], err = prepare(i, entry); err != nil {
			return nil, err
		}
	}
	return slices.Concat(tasks...), nil
}
