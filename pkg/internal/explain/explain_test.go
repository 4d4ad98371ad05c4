package explain_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/explain"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/render/rendertest"
)

const tree = `
-- base/kustomization.yaml --
resources: [api.yaml]
secretGenerator: [{name: login, literals: [password=hunter2]}]
-- base/api.yaml --
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, labels: {app.kubernetes.io/name: api}}
spec:
  replicas: 1
  paused: true
  template:
    spec:
      imagePullSecrets: [{name: login}]
      containers:
        - {name: server, image: api:1}
        - {name: proxy, image: proxy:1, args: [placeholder]}
-- prod/kustomization.yaml --
resources: [../base]
namePrefix: eu-
replicas: [{name: api, count: 3}]
images: [{name: proxy, newTag: "3"}]
secretGenerator: [{name: login, behavior: merge, literals: [password=hunter2-again]}]
replacements:
  - source: {kind: Secret, fieldPath: data.password}
    targets: [{select: {kind: Deployment}, fieldPaths: [spec.template.spec.containers.0.args.0]}]
patches:
  - path: patch.yaml
  - target: {kind: Deployment}
    patch: |
      - {op: remove, path: /spec/paused}
      - op: replace
        path: /spec/replicas
        value: 2
-- prod/patch.yaml --
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  replicas: 1
  template: {spec: {containers: [{name: proxy, image: proxy:2}]}}
`

func TestExplain(t *testing.T) {
	rendertest.Write(t, tree)
	result, err := render.Build("prod", render.Options{})
	if err != nil {
		t.Fatal(err)
	}
	const (
		containers = "spec.template.spec.containers"
		proxyImage = containers + `[name=proxy].image: base/api.yaml:12 resources "proxy:1"; prod/patch.yaml:6 patches "proxy:2"; ` +
			`prod/kustomization.yaml:4 images "proxy:3"; `
	)
	for _, c := range []struct{ object, field, want string }{
		{"Deployment/eu-api", ".spec.replicas", "spec.replicas: base/api.yaml:5 resources 1; prod/patch.yaml:5 patches 1; " +
			"prod/kustomization.yaml:16 patches 2; prod/kustomization.yaml:3 replicas 3; "},
		{"deploy/api", "spec.paused", "spec.paused: base/api.yaml:6 resources true; prod/kustomization.yaml:11 patches ; "},
		{"deployments.apps/api", containers + "[0].image", proxyImage},
		{"deploy/api", containers + ".[name=proxy].image", proxyImage},
		{"deploy/api", containers + ".proxy.image", proxyImage},
		{"deploy/api", "/spec/template/spec/containers/0/image", proxyImage},
		{"deploy/api", "metadata.labels.app.kubernetes.io/name", `metadata.labels["app.kubernetes.io/name"]: base/api.yaml:3 resources "api"; `},
		{"deploy/api", "spec.template.spec.imagePullSecrets", `base/api.yaml:9 resources "login"; base/api.yaml:9 name reference "eu-login-`},
		{"deploy/api", containers + "[proxy].args", `prod/kustomization.yaml:8 replacements "***"; `},
		{"secret/login", "data", `data.password: base/kustomization.yaml:2 secretGenerator "***"; prod/kustomization.yaml:5 secretGenerator "***"; `},
		{"deploy/api", "", `kind: base/api.yaml:2 resources "Deployment"; metadata.name: `},
		{"deploy/api", "spec.replica", "spec never had replica; it has the parts replicas, paused, template"},
		{"deploy/web", "", "renders no deploy/web; it has the name eu-api"},
		{"job/api", "", "renders no job;"},
	} {
		kind, name, _ := strings.Cut(c.object, "/")
		explanation, err := explain.Explain(result.Trace, explain.Query{Kind: kind, Name: name, Field: c.field}, strings.Clone)
		if got := summary(explanation, err); !strings.Contains(got, c.want) {
			t.Errorf("%s %s:\n got %s\nwant %s", c.object, c.field, got, c.want)
		}
	}
}

func summary(explanation *explain.Explanation, err error) string {
	if err != nil {
		return err.Error()
	}
	var text strings.Builder
	for _, field := range explanation.Fields {
		text.WriteString(field.Path + ": ")
		for _, step := range field.Steps {
			fmt.Fprintf(&text, "%s:%d %s %s; ", filepath.ToSlash(step.File), step.Line, step.Directive, []byte(step.Value))
		}
	}
	return text.String()
}
