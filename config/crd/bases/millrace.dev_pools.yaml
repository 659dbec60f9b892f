# Generated from api/ by `make manifests`. DO NOT EDIT.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: pools.millrace.dev
spec:
  group: millrace.dev
  names:
    categories:
    - millrace
    kind: Pool
    listKind: PoolList
    plural: pools
    shortNames:
    - mpool
    singular: pool
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .spec.weight
      name: Weight
      type: integer
    - jsonPath: .spec.minShare
      name: Min
      type: integer
    - jsonPath: .spec.maxSlots
      name: Max
      type: integer
    - jsonPath: .spec.parent
      name: Parent
      type: string
    - jsonPath: .status.running
      name: Running
      type: integer
    - jsonPath: .status.waiting
      name: Waiting
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Pool is a queue that shares task slots among jobs and other pools. Top-level pools share fairly.
          The pool "default" exists without being declared.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            default: {}
            description: Spec is the pool's share and who may use it.
            properties:
              maxSlots:
                description: MaxSlots is the most tasks that run at once in this pool
                  and those inside it.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              minShare:
                description: MinShare is how many slots the pool gets before the rest
                  are divided by weight.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              mode:
                default: FIFO
                description: |-
                  Mode says who gets the next slot, among the jobs and pools inside this one. FIFO serves the oldest job first. Fair
                  serves whichever is furthest below its share.
                enum:
                - FIFO
                - Fair
                type: string
              namespaceSelector:
                description: NamespaceSelector selects the namespaces whose jobs may
                  use this pool and those inside it.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              parent:
                description: Parent names the pool that this one is inside.
                maxLength: 253
                type: string
              weight:
                default: 1
                description: Weight is the pool's share, relative to the other pools
                  with the same parent.
                format: int32
                maximum: 1000000
                minimum: 1
                type: integer
            type: object
          status:
            description: Status is how many slots the pool uses and waits for.
            properties:
              running:
                description: Running is how many slots run a task.
                format: int32
                type: integer
              waiting:
                description: Waiting is how many more slots the pool's jobs could
                  use now.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
