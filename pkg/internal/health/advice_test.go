package health

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

func parse(t *testing.T, apiVersion, kind, metadata, spec string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	text := "apiVersion: " + apiVersion + "\nkind: " + kind + "\nmetadata: {name: db, namespace: shop, " + metadata + "}\nspec: {" + spec + "}"
	if err := yaml.Unmarshal([]byte(text), &object.Object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestTheCommandFitsTheKindAndItsManager(t *testing.T) {
	const restart, deletePod = "kubectl rollout restart statefulset/db -n shop", "kubectl delete pod db-1 -n shop"
	for _, test := range []struct{ apiVersion, kind, metadata, spec, manager, command string }{
		{"apps/v1", "StatefulSet", "", "", "", restart},
		{"apps/v1", "StatefulSet", "annotations: {meta.helm.sh/release-name: pg}", "", "Helm (pg)", restart},
		{"apps/v1", "StatefulSet", "annotations: {argocd.argoproj.io/tracking-id: 'data:apps/StatefulSet:shop/db'}", "", "Argo CD (data)", restart},
		{"apps/v1", "StatefulSet", "labels: {kustomize.toolkit.fluxcd.io/name: apps}", "", "Flux (apps)", restart + " --field-manager=flux-client-side-apply"},
		{"apps/v1", "StatefulSet", "managedFields: [{manager: kz/shop, operation: Apply}]", "", "kz (shop)", restart},
		{"apps/v1", "StatefulSet", "managedFields: [{manager: kapp}]", "updateStrategy: {type: OnDelete}", "kapp", deletePod},
		{"apps/v1", "StatefulSet", "", "updateStrategy: {rollingUpdate: {partition: 1}}", "", restart},
		{"apps/v1", "StatefulSet", "", "updateStrategy: {rollingUpdate: {partition: 2}}", "", deletePod},
		{"apps/v1", "Deployment", "managedFields: [{manager: kubectl-create}]", "paused: true", "kubectl", deletePod},
		{"example.com/v1", "Database", "", "", "", deletePod},
		{"argoproj.io/v1alpha1", "Rollout", "", "", "", `{"spec":{"restartAt":"1970-01-01T00:00:00Z"}}'`},
		{"v1", "Pod", "", "", "", deletePod}, // It owns the stale Pod, as a Spark driver does.
	} {
		object := parse(t, test.apiVersion, test.kind, test.metadata, test.spec)
		stale := &problem{
			Problem: record.Problem{Namespace: "shop", StalePods: []string{"db-1"}}, owner: workload.Owner{Ref: manifest.RefOf(object), Metadata: object},
		}
		_, command := restartAdvice(stale, object, time.Unix(0, 0))
		if manager := managedBy(object); manager != test.manager || !strings.HasSuffix(command, test.command) {
			t.Errorf("%+v: got %q and %q", test, manager, command)
		}
	}
}

func TestAPodIsNotReplacedIfItCouldNotBeCreatedAgain(t *testing.T) {
	for spec, want := range map[string]string{
		"":                                     "kubectl get pod db -n shop -o yaml | kubectl replace --force -f -",
		"ephemeralContainers: [{name: debug}]": "",
	} {
		if _, command := recreateAdvice(parse(t, "v1", "Pod", "", spec)); command != want {
			t.Errorf("%s: got %q", spec, command)
		}
	}
}

func TestOnlyScalingAndPausingLeaveAWorkloadUnchanged(t *testing.T) {
	before := parse(t, "apps/v1", "Deployment", "", "replicas: 1, template: {spec: {hostname: a}}")
	for spec, want := range map[string]bool{
		"replicas: 5, template: {spec: {hostname: a}}, paused: true":   true,
		"replicas: 1, template: {spec: {hostname: b}}":                 false,
		"replicas: 1, template: {spec: {hostname: a}}, restartAt: now": false,
	} {
		if sameSpec(before, parse(t, "apps/v1", "Deployment", "", spec)) != want {
			t.Errorf("%s: want %t", spec, want)
		}
	}
}
