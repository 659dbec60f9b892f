# Generated from config/ by `make manifests`. DO NOT EDIT.
# Generated from api/ by `make manifests`. DO NOT EDIT.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: caches.millrace.dev
  labels:
    app.kubernetes.io/name: millrace
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: 'keep'
spec:
  group: millrace.dev
  names:
    categories:
    - millrace
    kind: Cache
    listKind: CacheList
    plural: caches
    shortNames:
    - mcache
    singular: cache
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.step
      name: Step
      type: string
    - jsonPath: .spec.job
      name: Job
      type: string
    - jsonPath: .spec.output.tasks
      name: Tasks
      type: integer
    - jsonPath: .spec.bytes
      name: Bytes
      type: integer
    - jsonPath: .spec.expires
      name: Expires
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Cache is a step's output, kept in the stores for later jobs of the namespace. The operator
          creates Caches. Deleting one frees the blocks once no running job reads them.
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
            description: Spec is what is kept. The Cache's name is its key.
            properties:
              bytes:
                description: Bytes is the size of the blocks.
                format: int64
                type: integer
              expires:
                description: Expires is when the Cache is deleted.
                format: date-time
                type: string
              job:
                description: Job is the Job that made the output.
                type: string
              output:
                description: Output identifies the blocks.
                properties:
                  absent:
                    description: |-
                      Absent are the tasks that give no output, and is set with the digest. They have failed for good, or their
                      parent task is absent, or their files were removed before the Job was resumed.
                    type: string
                  digest:
                    description: Digest is a hash of the blocks' content. It is set once every task has succeeded or is absent.
                    pattern: ^[0-9a-f]{16}$
                    type: string
                  inputs:
                    description: Inputs is a hash of all that the output depends on. Output with another hash is never used.
                    pattern: ^[0-9a-f]{16}$
                    type: string
                  scope:
                    description: 'Scope is the part of the stores that holds the blocks: the Job''s UID, or a cache''s name.'
                    type: string
                  tasks:
                    description: Tasks is how many tasks make it.
                    format: int32
                    type: integer
                required:
                - inputs
                - scope
                - tasks
                type: object
              per:
                description: |-
                  Per is Input if each block is kept under its own task's input. Such a Cache belongs to the last Job that made or
                  used its blocks, and its name is the step's key followed by a number for that Job.
                enum:
                - Step
                - Input
                type: string
              sources:
                additionalProperties:
                  description: Hash is a 64-bit hash in hexadecimal.
                  pattern: ^[0-9a-f]{16}$
                  type: string
                description: Sources are the digests of all the outputs that this one descends from, by step.
                type: object
              step:
                description: Step is the step whose output is kept.
                maxLength: 63
                minLength: 1
                pattern: ^[a-zA-Z0-9]([-_a-zA-Z0-9]*[a-zA-Z0-9])?$
                type: string
            required:
            - bytes
            - expires
            - job
            - output
            - step
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
