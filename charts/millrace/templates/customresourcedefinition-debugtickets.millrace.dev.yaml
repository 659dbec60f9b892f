# Generated from config/ by `make manifests`. DO NOT EDIT.
# Generated from api/ by `make manifests`. DO NOT EDIT.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: debugtickets.millrace.dev
  labels:
    app.kubernetes.io/name: millrace
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: 'keep'
spec:
  group: millrace.dev
  names:
    kind: DebugTicket
    listKind: DebugTicketList
    plural: debugtickets
    singular: debugticket
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          DebugTicket is like a LogTicket, but for `millrace debug`, which gets a grant to a Job's blocks.
          It is a kind of its own so that RBAC can tell the two apart.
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
        type: object
        x-kubernetes-validations:
        - message: the name must be a SHA-256 in hexadecimal
          rule: self.metadata.name.matches('^[0-9a-f]{64}$')
    served: true
    storage: true
