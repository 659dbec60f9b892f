# Generated from api/ by `make manifests`. DO NOT EDIT.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: logtickets.millrace.dev
spec:
  group: millrace.dev
  names:
    kind: LogTicket
    listKind: LogTicketList
    plural: logtickets
    singular: logticket
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          LogTicket lets whoever created it read the logs and events of the namespace's Jobs, for five
          minutes. Its name is the SHA-256 of a secret, which the CLI shows to the operator.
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
