package render

import (
	"bytes"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/parallel"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/yamldoc"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// Result is a rendered tree.
type Result struct {
	// Trace is what each directive matched and changed.
	Trace *trace.Trace
	// Images has, by name, what each of [Options.Images] matched and changed.
	Images map[string]*trace.Step

	objects []rendered
}

type rendered struct {
	yamldoc.Output

	id     resid.ResId
	source manifest.Position
	hashed bool
}

// YAML returns the bytes that kustomize prints.
func (r *Result) YAML() ([]byte, error) {
	documents, err := r.documents()
	return bytes.Join(documents, []byte("---\n")), err
}

func (r *Result) documents() ([][]byte, error) {
	documents := make([][]byte, len(r.objects))
	return documents, parallel.Each(len(documents), 2, func(i int) (err error) {
		documents[i], err = r.objects[i].YAML()
		return err
	})
}

// Objects returns the same content as [Result.YAML], in the same order, with secret fields marked. The caller may change them.
func (r *Result) Objects() ([]manifest.Object, error) {
	objects := make([]manifest.Object, len(r.objects))
	return objects, parallel.Each(len(objects), objectsPerGoroutine, func(i int) error {
		object := r.objects[i]
		objects[i] = manifest.Object{
			Unstructured: &unstructured.Unstructured{Object: runtime.DeepCopyJSON(object.Content)},
			Source:       object.source,
			Generated:    object.hashed,
		}
		if i < len(r.Trace.Output) && objects[i].Ref().GroupKind() != manifest.Secret {
			manifest.MarkSecret(objects[i].Unstructured, r.Trace.Output[i].Root.SecretFields())
		}
		return nil
	})
}

// File is one object's YAML, under the name that kustomize gives it in an output directory.
type File struct {
	Name string
	Data []byte
}

// Files returns a file for each object.
func (r *Result) Files() ([]File, error) {
	documents, err := r.documents()
	if err != nil {
		return nil, err
	}
	namespaces := map[string]bool{}
	for _, object := range r.objects {
		if !object.id.IsClusterScoped() {
			namespaces[object.id.EffectiveNamespace()] = true
		}
	}
	files := make([]File, len(documents))
	for i, object := range r.objects {
		name := object.id.StringWoEmptyField() + "_" + object.id.Name + ".yaml"
		if len(namespaces) > 1 && !object.id.IsClusterScoped() {
			name = object.id.EffectiveNamespace() + "_" + name
		}
		if strings.ContainsAny(name, `/\`) {
			return nil, fmt.Errorf("%s: %s cannot name a file; take the slash out, or write all objects to one file", object.source, describe(object.id))
		}
		files[i] = File{Name: strings.ToLower(name), Data: documents[i]}
	}
	return files, nil
}
