apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: looms.$GROUP}
spec:
  group: $GROUP
  scope: Namespaced
  names: {kind: Loom, plural: looms}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                width: {type: integer}
                speed: {type: integer, default: 1}
                timer:
                  type: object
                  properties: {minutes: {type: integer}, bell: {type: boolean}}
                match:
                  type: object
                  x-kubernetes-map-type: atomic
                  additionalProperties: {type: string}
                threads:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties: {name: {type: string}, colour: {type: string}, ply: {type: integer, default: 2}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kilns.$GROUP}
spec:
  group: $GROUP
  scope: Namespaced
  names: {kind: Kiln, plural: kilns}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
