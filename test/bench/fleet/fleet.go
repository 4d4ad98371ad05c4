// Package fleet writes kustomize trees of any size, for benchmarks.
package fleet

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// ObjectsPerApp are a Deployment, a Service and a generated ConfigMap.
const ObjectsPerApp = 3

// Fleet is a base for each app, and one overlay that renames, labels, retags and patches them all.
type Fleet struct {
	Dir            string
	Apps, Replicas int
}

// Overlay is the folder to build.
func (f Fleet) Overlay() string { return filepath.Join(f.Dir, "live") }

// Write writes the tree.
func (f Fleet) Write() error {
	var bases strings.Builder
	for i := range f.Apps {
		if err := f.WriteApp(i, "busybox", "quiet"); err != nil {
			return err
		}
		fmt.Fprintf(&bases, "  - ../%s\n", name(i))
	}
	return write(f.Overlay(), "kustomization.yaml", overlay+bases.String())
}

// WriteApp writes one app's base, with this image and this value of its one setting that varies.
func (f Fleet) WriteApp(i int, image, verbosity string) error {
	app := name(i)
	dir := filepath.Join(f.Dir, app)
	return errors.Join(
		write(dir, "kustomization.yaml", fmt.Sprintf(base, app)),
		write(dir, "objects.yaml", fmt.Sprintf(objects, app, f.Replicas, image)),
		write(dir, "app.env", fmt.Sprintf("SERVICE=%s\nVERBOSITY=%s\n", app, verbosity)),
	)
}

func name(i int) string { return fmt.Sprint("service-", i) }

func write(dir, file, text string) error {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600)
}

const overlay = `namePrefix: live-
labels:
  - pairs:
      stage: live
images:
  - name: busybox
    newTag: "1.35"
patches:
  - target:
      kind: Deployment
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/resources
        value:
          limits: {memory: 32Mi}
          requests: {cpu: 1m, memory: 4Mi}
resources:
`

const base = `resources: [objects.yaml]
configMapGenerator:
  - name: %s
    envs: [app.env]
`

const objects = `apiVersion: v1
kind: Service
metadata:
  name: %[1]s
spec:
  ports:
    - port: 80
      targetPort: 8000
  selector:
    service: %[1]s
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: %[1]s
spec:
  replicas: %[2]d
  selector:
    matchLabels:
      service: %[1]s
  template:
    metadata:
      labels:
        service: %[1]s
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: server
          image: %[3]s
          command: [httpd, -f, -p, "8000"]
          envFrom:
            - configMapRef:
                name: %[1]s
`
