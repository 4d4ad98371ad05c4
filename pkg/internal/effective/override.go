package effective

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

// Override is an env entry that someone added to a live workload, and that hides a key which it takes by envFrom.
type Override struct {
	Workload            manifest.Ref
	Container, Variable string
	Source              manifest.Ref
	Key                 string
	// Manager is the field manager that set the entry.
	Manager string
}

// String names the override, and the command that removes it. It holds no value.
func (o Override) String() string {
	return fmt.Sprintf("%s, container %s: env %s, set by %s, overrides key %s of %s; remove it with: kubectl set env %s/%s -n %s -c %s %s-",
		o.Workload, o.Container, o.Variable, o.Manager, o.Key, o.Source,
		strings.ToLower(o.Workload.Kind), o.Workload.Name, o.Workload.Namespace, o.Container, o.Variable)
}

// Overrides finds the keys of the release's ConfigMaps and Secrets that an undeclared env entry hides. declared holds the
// rendered objects, and live the same objects as the server has them, or would after a dry-run. It reads nothing.
func Overrides(declared, live []*unstructured.Unstructured) []Override {
	rendered, from := byRef(declared), sourcesAmong(live)
	var overrides []Override
	for _, object := range live {
		if workload.RawTemplate(object) == nil {
			continue
		}
		is, should := workload.Template(object), workload.Template(rendered[manifest.RefOf(object)])
		if is == nil || should == nil {
			continue
		}
		for _, container := range podContainers(&should.Spec) {
			for _, now := range podContainers(&is.Spec) {
				if now.Name == container.Name {
					overrides = append(overrides, overridesIn(object, container, now, from)...)
				}
			}
		}
	}
	return overrides
}

func overridesIn(object *unstructured.Unstructured, declared, live *corev1.Container, from sources) []Override {
	var overrides []Override
	env := newEnvironment(object.GetNamespace(), declared, from)
	for _, variable := range live.Env {
		if _, isDeclared := env.defined[variable.Name]; isDeclared {
			continue
		}
		reads := env.lookup(variable.Name).reads
		i := slices.IndexFunc(reads, func(r read) bool { return r.gave })
		if i < 0 {
			continue
		}
		// An entry with no manager comes from a webhook, which would put it back.
		if manager := envManager(object, live.Name, variable.Name); manager != "" {
			overrides = append(overrides, Override{manifest.RefOf(object), live.Name, variable.Name, reads[i].ref, reads[i].key, manager})
		}
	}
	return overrides
}

func envManager(object *unstructured.Unstructured, container, variable string) string {
	template, _ := workload.TemplatePath(manifest.RefOf(object).GroupKind())
	var prefix []any
	for _, field := range template {
		prefix = append(prefix, field)
	}
	for _, entry := range object.GetManagedFields() {
		owned := &fieldpath.Set{}
		if entry.FieldsV1 == nil || owned.FromJSON(entry.FieldsV1.GetRawReader()) != nil {
			continue
		}
		for _, list := range []string{"containers", "initContainers"} {
			path := []any{"spec", list, fieldpath.KeyByFields("name", container), "env", fieldpath.KeyByFields("name", variable), "name"}
			if owned.Has(fieldpath.MakePathOrDie(slices.Concat(prefix, path)...)) {
				return entry.Manager
			}
		}
	}
	return ""
}
