package render

import (
	"fmt"
	"os"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/yamldoc"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// ReadFile reads the objects that an earlier build printed.
func ReadFile(path string) ([]manifest.Object, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	parsed, err := new(yamldoc.Parser).Objects(yamldoc.FileText(path, content), &trace.File{})
	if err != nil {
		return nil, fmt.Errorf("%s is not the output of a build: %w", path, err)
	}
	objects := make([]manifest.Object, len(parsed))
	for i, object := range parsed {
		output, err := yamldoc.NewOutput(object.Node)
		if err != nil {
			return nil, fmt.Errorf("%s is not the output of a build: %w", path, yamldoc.Unprintable(object.Node, object.Root))
		}
		objects[i] = manifest.Object{Unstructured: &unstructured.Unstructured{Object: output.Content}, Source: manifest.Position{File: path}}
	}
	return objects, nil
}
