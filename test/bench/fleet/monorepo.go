package fleet

import (
	"fmt"
	"path/filepath"
)

// Environments each have an overlay for every app of a monorepo.
var Environments = []string{"dev", "qa", "staging", "canary", "europe", "america", "asia", "oceania"}

// WriteMonorepo writes a base for each app, and over it an overlay for each environment. It returns the overlays.
func (f Fleet) WriteMonorepo() (overlays []string, err error) {
	for i := range f.Apps {
		if err := f.WriteApp(i, "busybox", "quiet"); err != nil {
			return nil, err
		}
		for _, environment := range Environments {
			dir := filepath.Join(f.Dir, "environments", environment, name(i))
			if err := write(dir, "kustomization.yaml", fmt.Sprintf(environmentOverlay, name(i), environment)); err != nil {
				return nil, err
			}
			overlays = append(overlays, dir)
		}
	}
	return overlays, write(filepath.Join(f.Dir, "no-service-links"), "kustomization.yaml", component)
}

const environmentOverlay = `resources:
  - ../../../%[1]s
components:
  - ../../../no-service-links
namespace: %[2]s-%[1]s
images:
  - name: busybox
    newTag: "1.35"
patches:
  - patch: |-
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: %[1]s
      spec:
        replicas: 3
`

const component = `apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: Deployment
    patch: |-
      - op: add
        path: /spec/template/spec/enableServiceLinks
        value: false
`
