package cleanup

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

const (
	oldName = "menu-2222222222"
	newName = "menu-4444444444"
)

// parse reads an object as the server's reply is read, with whole numbers as int64.
func parse(format string, args ...any) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	encoded, err := yaml.YAMLToJSON(fmt.Appendf(nil, format, args...))
	if err == nil {
		err = json.Unmarshal(encoded, &object.Object)
	}
	if err != nil {
		panic(err)
	}
	return object
}

func configMapRef(name string) manifest.Ref { return manifest.NewRef(manifest.ConfigMap, "cafe", name) }

// orphan returns a candidate that no rule has a reason of its own to keep.
func orphan(ref manifest.Ref) *candidate {
	return &candidate{Ref: ref, family: ref.Family(), origin: generated, content: &record.ConfigMapContent{}}
}

func factsOf(options Options, candidates []*candidate, objects ...*unstructured.Unstructured) *facts {
	refs := newReferences(candidates)
	for _, object := range objects {
		refs.add(object)
	}
	return newFacts(options, time.Time{}, candidates, refs, nil)
}

func podSpec(configMap string) string {
	return fmt.Sprintf("{containers: [{name: main, envFrom: [{configMapRef: {name: %s}}]}]}", configMap)
}

func deployment(configMap string) *unstructured.Unstructured {
	return parse("{apiVersion: apps/v1, kind: Deployment, metadata: {name: till, namespace: cafe}, spec: {template: {spec: %s}}}", podSpec(configMap))
}

func ownedBy(apiVersion, kind string) string {
	return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: till, uid: %[2]s, controller: true}]", apiVersion, kind)
}

func replicaSet(number, replicas int, configMap string) *unstructured.Unstructured {
	return parse(`{apiVersion: apps/v1, kind: ReplicaSet, spec: {replicas: %d, template: {spec: %s}},
		metadata: {name: till-%d, namespace: cafe, annotations: {deployment.kubernetes.io/revision: "%[3]d"}, %s}}`,
		replicas, podSpec(configMap), number, ownedBy("apps/v1", "Deployment"))
}

func statefulRevision(number int, configMap string) *unstructured.Unstructured {
	return parse(`{apiVersion: apps/v1, kind: ControllerRevision, revision: %d, data: {spec: {template: {spec: %s}}},
		metadata: {name: till-%[1]d, namespace: cafe, %[3]s}}`, number, podSpec(configMap), ownedBy("apps/v1", "StatefulSet"))
}
