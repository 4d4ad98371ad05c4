package render

import (
	"cmp"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/builtins"
	"sigs.k8s.io/kustomize/api/ifc"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/yamldoc"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

const installHelm = "install Helm 3 or 4 (https://helm.sh/docs/intro/install/), or name it with --helm-command"

// pulling is held while helm may download a chart into the tree, where other renders look for it too.
var pulling sync.Mutex

// chartArgs is the configuration of the library's generator.
type chartArgs struct {
	types.HelmGlobals
	types.HelmChart
}

func (l *layer) chartTasks() []task {
	tasks := make([]task, len(l.k.HelmCharts))
	for i, chart := range l.k.HelmCharts {
		chart.Namespace = cmp.Or(chart.Namespace, l.k.Namespace, l.chartNamespace)
		args := chartArgs{*cmp.Or(l.k.HelmGlobals, &types.HelmGlobals{}), chart}
		tasks[i] = l.chartTask(args, l.k.entry(i, "helmCharts", "helmChartInflationGenerator"))
	}
	return tasks
}

// inflation is one chart at work. It is also the loader through which the library reads the files of values.
type inflation struct {
	ifc.Loader

	layer *layer
	args  chartArgs
	step  *trace.Step
	dir   string
	// values are those that the overlay gives. Any of them may be a password.
	values []*trace.Node
}

func (l *layer) chartTask(args chartArgs, entry *trace.Node) task {
	home := l.files.absolute(cmp.Or(args.ChartHome, types.HelmDefaultHome))
	if args.Version != "" && args.Repo != "" {
		home = filepath.Join(home, args.Name+"-"+args.Version)
	}
	c := &inflation{
		Loader: l.files, layer: l, args: args, step: l.newStep(trace.HelmCharts, entry), dir: filepath.Join(home, args.Name),
		values: []*trace.Node{entry.Setting("valuesInline"), entry.Setting("valuesLocal")},
	}
	return task{step: c.step, run: c.inflate}
}

func (c *inflation) inflate() error {
	generated, err := c.runHelm()
	if err != nil {
		return err
	}
	l, template := c.layer, "Chart.yaml"
	for _, res := range generated.Resources() {
		// Only the first document of a file of CRDs names its source.
		template = cmp.Or(templateOf(res), template)
		file := l.files.newFile(filepath.Join(c.dir, template), trace.Chart)
		edit := yamldoc.Edit{At: place(file.Name)}
		file.Documents, l.trace.Files = []*trace.Node{edit.Apply(nil, res.YNode())}, append(l.trace.Files, file)
		if err := l.absorb(c.step, res, edit); err != nil {
			return err
		}
	}
	return nil
}

func (c *inflation) runHelm() (resmap.ResMap, error) {
	l, config := c.layer, c.layer.opts.pluginConfig()
	switch _, err := exec.LookPath(config.HelmConfig.Command); {
	case !config.HelmConfig.Enabled:
		return nil, failure(c.step.At, "pass --enable-helm", "this chart would run helm")
	case !l.opts.Tree.onDisk:
		return nil, ErrNeedsDisk
	case c.args.Name == "":
		return nil, failure(c.step.At, "give it one", "this chart has no name")
	case c.args.Repo == "" && !l.files.disk.IsDir(c.dir):
		return nil, failure(c.step.At, "put it there, or give it a repo", "there is no chart in %s", l.files.name(c.dir))
	case err != nil:
		return nil, failure(c.step.At, installHelm, "the chart %s needs %s, which is not installed", c.args.Name, config.HelmConfig.Command)
	}
	pulling.Lock()
	if l.files.disk.IsDir(c.dir) {
		pulling.Unlock()
	} else {
		defer pulling.Unlock()
	}
	defer c.listFiles(c.dir, map[string]bool{})
	generator := builtins.NewHelmChartInflationGeneratorPlugin()
	settings, err := yaml.Marshal(c.args)
	if err == nil {
		err = generator.Config(resmap.NewPluginHelpers(c, l.validator, l.factory, config), settings)
	}
	if err != nil {
		return nil, err
	}
	generated, err := generator.Generate()
	return generated, c.explain(err)
}

// Load reads a file of values, and lists it in the trace.
func (c *inflation) Load(path string) ([]byte, error) {
	l := c.layer
	data, err := l.files.Load(path)
	if err != nil {
		return nil, loadError(err, l.files.name(path), c.step.At)
	}
	file := l.files.newFile(path, trace.Data)
	l.trace.Files = append(l.trace.Files, file)
	// The file gets no documents: helm reads it, by rules of its own.
	root, err := l.parser.Settings(yamldoc.FileText(file.Name, data), &trace.File{})
	if err != nil && !isMalformed(err) {
		return nil, err
	}
	if l.files.absolute(path) != filepath.Join(c.dir, "values.yaml") {
		c.values = append(c.values, root)
	}
	return data, nil
}

// listFiles adds the chart's files to the trace. helm reads them from the disk itself, and follows links.
func (c *inflation) listFiles(path string, seen map[string]bool) {
	l := c.layer
	dir, name, err := l.files.disk.CleanedAbs(path)
	if path = dir.Join(name); err != nil || seen[path] {
		return
	}
	if seen[path] = true; name != "" {
		l.trace.Files = append(l.trace.Files, l.files.newFile(path, trace.Chart))
		return
	}
	names, _ := l.files.disk.ReadDir(path) // helm reports what cannot be read.
	for _, name := range names {
		c.listFiles(filepath.Join(path, name), seen)
	}
}

// templateOf returns the file of the chart that helm names in a comment above an object, or "".
func templateOf(res *resource.Resource) string {
	comments := res.Document().HeadComment + "\n" + res.YNode().HeadComment + "\n" + res.YNode().Content[0].HeadComment
	_, source, _ := strings.Cut(comments, "# Source: ")
	source, _, _ = strings.Cut(source, "\n")
	_, inChart, _ := strings.Cut(source, "/")
	return inChart
}

// explain finds helm's own words in the library's error, and in them the template at fault.
func (c *inflation) explain(err error) error {
	if err == nil || isExplained(err) {
		return err
	}
	printed, command, ran := strings.Cut(err.Error(), "unable to run: ")
	switch {
	case strings.Contains(command, " version --short' "), strings.HasPrefix(printed, "this plugin requires helm"), strings.HasPrefix(printed, "cannot find version"):
		return failure(c.step.At, installHelm, "the chart %s needs Helm 3 or 4, and %s is neither", c.args.Name, cmp.Or(c.layer.opts.Helm.Command, "helm"))
	case !ran:
		return explain(err, c.step.At, "the chart "+c.args.Name, "check its values, and what 'helm template' prints")
	}
	// With --debug, a stack trace comes before the cause, and the rendered objects come after it.
	printed, _, _ = strings.Cut(printed, "\nHelm template:")
	printed, _, _ = strings.Cut(printed, "Use --debug flag")
	if _, cause, found := strings.Cut(printed, "Error: "); found {
		printed = cause
	}
	secrets := redactorOf(c.values, func(node *trace.Node) bool { return node.Is(trace.String) })
	secrets.AddName(c.args.Name)
	cause := reworded(quote(printed, secrets))
	if strings.Contains(command, " pull --untar ") {
		return failure(c.step.At, "check its repo, name and version, and your access", "helm cannot download the chart %s: %s", c.args.Name, cause)
	}
	return failure(c.placeOf(printed), "fix the template, or the values at "+c.step.At.String(), "helm cannot render the chart %s: %s", c.args.Name, cause)
}

// placeOf returns the first line of a template that helm names, or else the chart's entry.
func (c *inflation) placeOf(printed string) manifest.Position {
	match := regexp.MustCompile(`[^\s/(]+/((?:\S+/)?templates/[^\s:]+):(\d+)`).FindStringSubmatch(printed)
	if match == nil {
		return c.step.At
	}
	line, _ := strconv.Atoi(match[2])
	return manifest.Position{File: c.layer.files.name(filepath.Join(c.dir, match[1])), Line: line}
}
