package render_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubectl-kz/kubectl-kz/test/harness"
)

const service = `apiVersion: v1
kind: Service
metadata: {name: NAME}
spec:
  ports:
    - {name: api, port: 443, targetPort: 8443}
  selector: {service: NAME}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME}
spec:
  selector:
    matchLabels: {service: NAME}
  template:
    metadata:
      labels: {service: NAME}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: server
          image: registry.example/server
          args: [--listen, ":8443", --name, NAME]
          envFrom:
            - configMapRef: {name: NAME-env}
`

const overlay = `namespace: eu
namePrefix: eu-
labels: [{pairs: {region: eu}}]
images: [{name: registry.example/server, newTag: v2}]
patches:
  - target: {kind: Deployment}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/securityContext
        value: {runAsNonRoot: true, capabilities: {drop: [ALL]}}
resources:
  - namespace.yaml
`

// writeFleet writes a base for each service, of three objects each, and returns the overlay over them all.
// With the overlay's Namespace, that is the given number of objects.
func writeFleet(b *testing.B, objects int) string {
	b.Helper()
	root := b.TempDir()
	write := func(dir, name, content string) {
		harness.Must(b, os.MkdirAll(filepath.Join(root, dir), 0o700))
		harness.Must(b, os.WriteFile(filepath.Join(root, dir, name), []byte(content), 0o600))
	}
	var bases strings.Builder
	for i := range objects / 3 {
		name := fmt.Sprint("service", i)
		write(name, "kustomization.yaml", "resources: [objects.yaml]\nconfigMapGenerator: [{name: "+name+"-env, envs: [.env]}]\n")
		write(name, "objects.yaml", strings.ReplaceAll(service, "NAME", name))
		write(name, ".env", "TIMEOUT=5s\nSERVICE="+name+"\n")
		bases.WriteString("  - ../" + name + "\n")
	}
	write("eu", "namespace.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: eu}}\n")
	write("eu", "kustomization.yaml", overlay+bases.String())
	return filepath.Join(root, "eu")
}
