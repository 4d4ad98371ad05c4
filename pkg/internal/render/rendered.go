package render

import (
	"fmt"
	"os"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/api/provider"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// ReadFile reads the objects that an earlier build printed.
func ReadFile(path string) ([]manifest.Object, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	resources, err := provider.NewDefaultDepProvider().GetResourceFactory().SliceFromBytes(content)
	if err != nil {
		return nil, fmt.Errorf("%s is not the output of a build", path)
	}
	objects := make([]manifest.Object, len(resources))
	for i, res := range resources {
		objects[i] = manifest.Object{Unstructured: &unstructured.Unstructured{}, Source: manifest.Position{File: path}}
		encoded, err := res.MarshalJSON()
		if err == nil {
			err = json.Unmarshal(encoded, &objects[i].Object)
		}
		if err != nil {
			return nil, fmt.Errorf("%s is not the output of a build", path)
		}
	}
	return objects, nil
}
