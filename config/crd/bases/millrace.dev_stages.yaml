# Generated from api/ by `make manifests`. DO NOT EDIT.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: stages.millrace.dev
spec:
  group: millrace.dev
  names:
    categories:
    - millrace
    kind: Stage
    listKind: StageList
    plural: stages
    shortNames:
    - mstage
    singular: stage
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.job
      name: Job
      type: string
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .spec.pipeline
      name: Steps
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.progress
      name: Tasks
      type: string
    - jsonPath: .status.attempts
      name: Attempts
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Stage is a chain of a Job's steps that runs as one pipeline in each task. Only the operator
          writes Stages.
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
            description: Spec is the stage's place in the plan.
            properties:
              after:
                description: After are the ids of stages that must have succeeded
                  first.
                items:
                  format: int32
                  type: integer
                type: array
                x-kubernetes-list-type: atomic
              claims:
                description: Claims are the PersistentVolumeClaims that are mounted
                  in the stage's pods.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              earlier:
                description: Earlier is what the Job that is resumed has left for
                  this stage.
                properties:
                  after:
                    description: After is a hash of the input of the stages that had
                      to succeed first.
                    pattern: ^[0-9a-f]{16}$
                    type: string
                  cacheable:
                    description: Cacheable is true if the tasks ran this very step,
                      and each checked its pod against a Probe.
                    type: boolean
                  done:
                    description: Done are the finished tasks of a stage whose output
                      goes only to the log.
                    type: string
                  inCache:
                    description: InCache is true if a Cache keeps that output.
                    type: boolean
                  key:
                    description: Key is the cache key that the tasks ran under.
                    type: string
                  madeBy:
                    description: MadeBy identifies the steps as they were before such
                      an edit, in the stage's order.
                    items:
                      description: StepHashes identify what a step makes of its input.
                      properties:
                        program:
                          description: Program covers the command, script, files,
                            image and env.
                          pattern: ^[0-9a-f]{16}$
                          type: string
                        rest:
                          description: Rest covers all else that bears on a task's
                            output.
                          pattern: ^[0-9a-f]{16}$
                          type: string
                      required:
                      - program
                      - rest
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  output:
                    description: Output is where the finished tasks' output is.
                    properties:
                      absent:
                        description: |-
                          Absent are the tasks that give no output, and is set with the digest. They have failed for good, or their
                          parent task is absent, or their files were removed before the Job was resumed.
                        type: string
                      digest:
                        description: Digest is a hash of the blocks' content. It is
                          set once every task has succeeded or is absent.
                        pattern: ^[0-9a-f]{16}$
                        type: string
                      inputs:
                        description: Inputs is a hash of all that the output depends
                          on. Output with another hash is never used.
                        pattern: ^[0-9a-f]{16}$
                        type: string
                      scope:
                        description: 'Scope is the part of the stores that holds the
                          blocks: the Job''s UID, or a cache''s name.'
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
                  parallelism:
                    description: Parallelism is what the stage's splits and partitions
                      were sized by.
                    format: int32
                    type: integer
                  parents:
                    description: Parents are the digests of the stage's inputs.
                    items:
                      description: Hash is a 64-bit hash in hexadecimal.
                      pattern: ^[0-9a-f]{16}$
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  paths:
                    description: Paths are the patterns that it was listed by.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  pod:
                    description: Pod is what the tasks ran in. It is left out if that
                      may change.
                    properties:
                      configuration:
                        description: Configuration is a salted hash of what the pod
                          gets from ConfigMaps and Secrets.
                        pattern: ^[0-9a-f]{16}$
                        type: string
                      image:
                        description: Image is the image's digest, if the pod's status
                          has given it.
                        type: string
                      mixed:
                        description: Mixed is true if the pods did not all have the
                          same.
                        type: boolean
                    type: object
                  staging:
                    description: Staging names the staging area that the stage takes
                      over.
                    type: string
                  survey:
                    description: Survey is the block that says what each task read.
                    properties:
                      absent:
                        description: |-
                          Absent are the tasks that give no output, and is set with the digest. They have failed for good, or their
                          parent task is absent, or their files were removed before the Job was resumed.
                        type: string
                      digest:
                        description: Digest is a hash of the blocks' content. It is
                          set once every task has succeeded or is absent.
                        pattern: ^[0-9a-f]{16}$
                        type: string
                      inputs:
                        description: Inputs is a hash of all that the output depends
                          on. Output with another hash is never used.
                        pattern: ^[0-9a-f]{16}$
                        type: string
                      scope:
                        description: 'Scope is the part of the stores that holds the
                          blocks: the Job''s UID, or a cache''s name.'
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
                  unusable:
                    description: |-
                      Unusable says why none of the work can be reused. The fields below are then left out, unless the reason is an
                      edit to a step, which a later Job may undo or keep.
                    type: string
                type: object
              files:
                description: Files is true if the output is files.
                type: boolean
              id:
                description: ID counts from 0. Parents have lower ids.
                format: int32
                type: integer
              inputs:
                description: Inputs are the stages whose output this one reads.
                items:
                  description: StageInput is a parent whose output a stage reads.
                  properties:
                    layout:
                      description: Layout is a position in the parent's layouts.
                      format: int32
                      type: integer
                    role:
                      description: Role is From, Join or Broadcast.
                      enum:
                      - From
                      - Join
                      - Broadcast
                      type: string
                    stage:
                      description: Stage is the parent's id.
                      format: int32
                      type: integer
                  required:
                  - layout
                  - role
                  - stage
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              job:
                description: Job is the Job's name.
                type: string
              layouts:
                description: Layouts are the forms in which the output is stored,
                  one for each way that it is read.
                items:
                  description: Layout is a form in which output is stored.
                  properties:
                    badRecords:
                      description: BadRecords marks the layout that holds the records
                        that were left out, in place of the output.
                      type: boolean
                    shuffle:
                      description: Shuffle is what the output is arranged for. Left
                        out, it is stored as it is.
                      properties:
                        aggregate:
                          description: |-
                            Aggregate turns all of a key's records into one line, which has the key's fields and then these results. It applies
                            only to the steps in from. Most of the work is done before the shuffle, so a very common key slows nothing down.
                          items:
                            description: Aggregate is one result for each key.
                            properties:
                              field:
                                description: |-
                                  Field is the position of the number, counted from 1. Count needs none; with one, it counts the records in which
                                  that field is not null.
                                format: int32
                                maximum: 4096
                                minimum: 1
                                type: integer
                              op:
                                description: Op is Count, or the Sum, Min or Max of
                                  numbers. Sums are exact decimals, and nulls are
                                  skipped.
                                enum:
                                - Count
                                - Sum
                                - Min
                                - Max
                                type: string
                            required:
                            - op
                            type: object
                          maxItems: 256
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                        by:
                          default: Hash
                          description: |-
                            By says which task a record goes to. Hash sends equal keys to the same task, sorted by key. Range sorts all the
                            records, and gives each task one range of them. RoundRobin spreads them evenly. Single sends them all to one task.
                            Each makes a task for every record, which is that task's item.
                          enum:
                          - Hash
                          - Range
                          - RoundRobin
                          - Single
                          - Each
                          type: string
                        joinKeys:
                          additionalProperties:
                            description: JoinKey lists as many fields as the shuffle's
                              key has, counted from 1.
                            items:
                              format: int32
                              minimum: 1
                              type: integer
                            maxItems: 32
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          description: |-
                            JoinKeys gives the key's fields for each step in join, by the step's name. Every such step must
                            be listed, unless key is [1]: then a step that is left out also has the key [1].
                          maxProperties: 200
                          type: object
                        key:
                          description: |-
                            Key lists the fields that make up the key, counted from 1. Left out, the key is the first field. There are two
                            exceptions, which then have no key: a Range with sortBy, and a Single with aggregate.
                          items:
                            format: int32
                            minimum: 1
                            type: integer
                          maxItems: 32
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                        partitions:
                          description: Partitions fixes the number of tasks. Left
                            out, it follows the size of the data.
                          format: int32
                          maximum: 100000
                          minimum: 1
                          type: integer
                        separator:
                          description: Separator splits a record into fields. Left
                            out, it is a tab.
                          maxLength: 16
                          minLength: 1
                          type: string
                        sortBy:
                          description: |-
                            SortBy lists the fields to sort by. Hash, and Range with a key, sort by them within each key. Single, and Range
                            with no key, sort all the records by them.
                          items:
                            description: SortField is one field to order records by.
                            properties:
                              descending:
                                description: Descending puts the greatest first.
                                type: boolean
                              field:
                                description: Field is the field's position, counted
                                  from 1.
                                format: int32
                                minimum: 1
                                type: integer
                              numeric:
                                description: Numeric compares decimal numbers exactly,
                                  and puts all other values last. Otherwise bytes
                                  are compared.
                                type: boolean
                            required:
                            - field
                            type: object
                          maxItems: 32
                          type: array
                          x-kubernetes-list-type: atomic
                        splitHotKeys:
                          description: |-
                            SplitHotKeys lets the records of a very common key be divided among several tasks. Each of those tasks gets all of
                            that key's records from the steps in join.
                          type: boolean
                        unsorted:
                          description: 'Unsorted skips the sort of a Hash shuffle:
                            records come in the order of the tasks that made them.'
                          type: boolean
                      type: object
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              listsBadRecords:
                description: |-
                  ListsBadRecords marks a relay whose one task gathers the records that its step has left out, and fails if they
                  are too many. The stages that write are after it, and put its list in _FAILED.
                type: boolean
              packs:
                description: Packs marks a relay in which each task takes many blocks,
                  if they are small.
                type: boolean
              parallelism:
                description: |-
                  Parallelism is what the Job's was when it was planned. Splits and partitions are sized by it, or by their step's
                  own if that is less, so that they come out the same if they have to be made again.
                format: int32
                type: integer
              pipeline:
                description: Pipeline is the steps as one line, for display.
                type: string
              readOnlyClaims:
                description: ReadOnlyClaims are those of the claims that hold neither
                  output of the Job nor its checkpoint.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              relay:
                description: |-
                  Relay marks a stage that runs no command. It passes on its step's stored output, to write it
                  or to lay it out for a shuffle.
                type: boolean
              stages:
                description: Stages is how many stages the Job has.
                format: int32
                type: integer
              state:
                description: State marks a relay that writes to the Stream's checkpoint,
                  for a `previous` of the next batch.
                type: boolean
              steps:
                description: Steps are piped one into the next.
                items:
                  description: StepName names a step.
                  maxLength: 63
                  minLength: 1
                  pattern: ^[a-zA-Z0-9]([-_a-zA-Z0-9]*[a-zA-Z0-9])?$
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              type:
                description: Type is ShuffleMap if other stages read this one, and
                  otherwise Result.
                enum:
                - ShuffleMap
                - Result
                type: string
              writes:
                description: Writes is true if the output is staged for the last step's
                  write, rather than stored.
                type: boolean
            required:
            - id
            - job
            - parallelism
            - pipeline
            - stages
            - steps
            - type
            type: object
            x-kubernetes-validations:
            - message: spec is immutable
              rule: self == oldSelf
          status:
            description: Status is what the stage has made, and from what.
            properties:
              attempts:
                description: Attempts is how many times the stage's commands have
                  been submitted.
                format: int32
                type: integer
              badRecords:
                description: BadRecords is how many records are in the list of a stage
                  that has listsBadRecords.
                format: int64
                type: integer
              bytes:
                description: Bytes is the size of the stored output, once it has a
                  digest.
                format: int64
                type: integer
              cached:
                description: Cached is true if the whole output is an earlier job's
                  Cache.
                type: boolean
              completionTime:
                description: CompletionTime is when the stage last succeeded.
                format: date-time
                type: string
              conditions:
                description: Conditions has Skewed if a task is slow because it has
                  far more input than most.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              epoch:
                description: Epoch numbers the operator's leader that wrote this status.
                  A leader with a lower epoch does not change it.
                format: int64
                type: integer
              failed:
                description: Failed is how many tasks have failed for good while the
                  job went on.
                format: int32
                type: integer
              gaps:
                description: Gaps are those tasks.
                items:
                  description: |-
                    Gap is one or more tasks that have failed for good while their job went on. The first 50 of a TaskSet have a
                    Gap each. Later ones that failed alike share one, which has no input or message.
                  properties:
                    exitCode:
                      description: ExitCode is that of the last attempt.
                      format: int32
                      type: integer
                    indexes:
                      description: Indexes are the tasks.
                      type: string
                    input:
                      description: Input is the task's input, in short.
                      type: string
                    message:
                      description: Message is the cause.
                      type: string
                    reason:
                      description: Reason is the cause in a word.
                      type: string
                    step:
                      description: Step is the step whose maxFailedTasks they count
                        against.
                      maxLength: 63
                      minLength: 1
                      pattern: ^[a-zA-Z0-9]([-_a-zA-Z0-9]*[a-zA-Z0-9])?$
                      type: string
                  required:
                  - indexes
                  - reason
                  - step
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              key:
                description: Key is the cache key, which identifies the stage's work
                  across jobs. Only stages that are cached per Step, and their ancestors,
                  have one.
                type: string
              launched:
                description: Launched is how many attempts of its tasks have been
                  started, in all its TaskSets that run commands.
                format: int64
                type: integer
              localBytes:
                description: LocalBytes is how many bytes tasks read from the store
                  of their own node.
                format: int64
                type: integer
              message:
                description: Message is the reason in full.
                type: string
              notReused:
                description: NotReused says why nothing could be taken from the Job
                  that is resumed.
                type: string
              output:
                description: Output is what the stage makes.
                properties:
                  absent:
                    description: |-
                      Absent are the tasks that give no output, and is set with the digest. They have failed for good, or their
                      parent task is absent, or their files were removed before the Job was resumed.
                    type: string
                  digest:
                    description: Digest is a hash of the blocks' content. It is set
                      once every task has succeeded or is absent.
                    pattern: ^[0-9a-f]{16}$
                    type: string
                  inputs:
                    description: Inputs is a hash of all that the output depends on.
                      Output with another hash is never used.
                    pattern: ^[0-9a-f]{16}$
                    type: string
                  scope:
                    description: 'Scope is the part of the stores that holds the blocks:
                      the Job''s UID, or a cache''s name.'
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
              phase:
                description: Phase is Pending, Waiting, Running, Suspended, Succeeded,
                  Skipped or Failed.
                type: string
              pod:
                description: Pod is what the first task to succeed ran in. It names
                  the image where a TaskSet has ended too soon to.
                properties:
                  configuration:
                    description: Configuration is a salted hash of what the pod gets
                      from ConfigMaps and Secrets.
                    pattern: ^[0-9a-f]{16}$
                    type: string
                  image:
                    description: Image is the image's digest, if the pod's status
                      has given it.
                    type: string
                  mixed:
                    description: Mixed is true if the pods did not all have the same.
                    type: boolean
                type: object
              probe:
                description: Probe is the part of the key that was found in a pod.
                  Every task checks that its own pod matches.
                properties:
                  configuration:
                    description: Configuration is a salted hash of what the pod gets
                      from ConfigMaps and Secrets.
                    pattern: ^[0-9a-f]{16}$
                    type: string
                  content:
                    description: Content is a hash of the bytes of the input files
                      that are on volumes.
                    pattern: ^[0-9a-f]{16}$
                    type: string
                  fingerprint:
                    description: Fingerprint is a hash of the input files' paths,
                      sizes and modification times or ETags.
                    pattern: ^[0-9a-f]{16}$
                    type: string
                  image:
                    description: Image is the image's digest, as the pod's status
                      gives it.
                    type: string
                  touched:
                    description: |-
                      Touched is a hash of the change times of the input files on volumes. It is not in the key. If it
                      changes while the stage runs, the files' content is hashed again.
                    pattern: ^[0-9a-f]{16}$
                    type: string
                required:
                - fingerprint
                - image
                type: object
              progress:
                description: Progress is succeeded and tasks as "2/6".
                type: string
              read:
                description: Read is what the tasks have read from files or Kafka,
                  in a Stream's Job.
                properties:
                  bytes:
                    description: Bytes is its size.
                    format: int64
                    type: integer
                  records:
                    description: Records is how many lines, files or Kafka records
                      it has.
                    format: int64
                    type: integer
                required:
                - bytes
                - records
                type: object
              reason:
                description: Reason is, in a word, what the stage waits for or why
                  it failed.
                type: string
              remoteBytes:
                description: RemoteBytes is how many bytes tasks read from the stores
                  of other nodes.
                format: int64
                type: integer
              resubmissions:
                description: 'Resubmissions say why the stage was resubmitted: the
                  last five times, oldest first.'
                items:
                  description: Resubmission is a TaskSet that repeats work of its
                    stage, because output was lost or became void.
                  properties:
                    taskSet:
                      description: TaskSet is the TaskSet's name.
                      type: string
                    tasks:
                      description: Tasks is how many tasks it runs again.
                      format: int32
                      type: integer
                    why:
                      description: Why says what made that necessary.
                      type: string
                  required:
                  - taskSet
                  - tasks
                  - why
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              reused:
                description: Reused is how many tasks' output came from a cache, or
                  from the Job that is resumed.
                format: int32
                type: integer
              sources:
                additionalProperties:
                  description: Hash is a 64-bit hash in hexadecimal.
                  pattern: ^[0-9a-f]{16}$
                  type: string
                description: Sources are the digests of the outputs that the reused
                  Cache was made from, by step.
                type: object
              startTime:
                description: StartTime is when the stage first ran.
                format: date-time
                type: string
              succeeded:
                description: Succeeded is how many tasks have succeeded and need not
                  run again.
                format: int32
                type: integer
              survey:
                description: Survey is the listing of the stage's files, or the bounds
                  of its partitions.
                properties:
                  absent:
                    description: |-
                      Absent are the tasks that give no output, and is set with the digest. They have failed for good, or their
                      parent task is absent, or their files were removed before the Job was resumed.
                    type: string
                  digest:
                    description: Digest is a hash of the blocks' content. It is set
                      once every task has succeeded or is absent.
                    pattern: ^[0-9a-f]{16}$
                    type: string
                  found:
                    description: Found is how many tasks the survey gives the stage.
                    format: int32
                    type: integer
                  inputs:
                    description: Inputs is a hash of all that the output depends on.
                      Output with another hash is never used.
                    pattern: ^[0-9a-f]{16}$
                    type: string
                  scope:
                    description: 'Scope is the part of the stores that holds the blocks:
                      the Job''s UID, or a cache''s name.'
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
              taskSet:
                description: TaskSet names the only TaskSet of this stage that may
                  run now.
                type: string
              tasks:
                description: Tasks is the number of tasks, once it is known.
                format: int32
                type: integer
              uncached:
                description: Uncached says why the stage neither fills nor reuses
                  a cache, though it has a key.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
