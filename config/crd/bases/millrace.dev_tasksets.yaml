# Generated from api/ by `make manifests`. DO NOT EDIT.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: tasksets.millrace.dev
spec:
  group: millrace.dev
  names:
    categories:
    - millrace
    kind: TaskSet
    listKind: TaskSetList
    plural: tasksets
    shortNames:
    - mtaskset
    singular: taskset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.job
      name: Job
      type: string
    - jsonPath: .spec.kind
      name: Kind
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.progress
      name: Tasks
      type: string
    - jsonPath: .status.running
      name: Running
      type: integer
    - jsonPath: .status.launched
      name: Launched
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.why
      name: Why
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          TaskSet is one try at running some tasks of a Stage on given inputs. No task runs without a TaskSet,
          and only the operator writes them.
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
            description: Spec says which tasks to run.
            properties:
              attempt:
                description: Attempt counts this stage's TaskSets of this kind, from
                  1.
                format: int32
                type: integer
              badRecords:
                description: BadRecords are the lists of records that were left out,
                  which a Seal adds to _FAILED.
                items:
                  description: Output identifies what a set of tasks made.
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
                type: array
                x-kubernetes-list-type: atomic
              earlierSurvey:
                description: EarlierSurvey is the listing of the Job that is resumed,
                  which a Survey keeps to and a Reuse compares with. It may be gone.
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
              failedBefore:
                additionalProperties:
                  format: int32
                  type: integer
                description: FailedBefore is how many tasks of each step have failed
                  for good in earlier TaskSets.
                type: object
              finished:
                description: 'Finished takes the place of sources where output goes
                  only to the log: the earlier tasks that a Reuse may choose from.'
                type: string
              gaps:
                description: Gaps are what a Seal lists in _FAILED, or those whose
                  files a Record lets be read again.
                items:
                  description: StageGaps are the gaps of one stage, with what it takes
                    to name their inputs in full.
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
                    gaps:
                      description: Gaps are as in the Stage's status.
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
                            description: Step is the step whose maxFailedTasks they
                              count against.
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
                    inputs:
                      description: Inputs is a hash of all that the output depends
                        on. Output with another hash is never used.
                      pattern: ^[0-9a-f]{16}$
                      type: string
                    parents:
                      description: Parents are the stage's inputs, if it reads them
                        one to one.
                      items:
                        description: StageOutput is the output of a certain stage.
                        properties:
                          absent:
                            description: |-
                              Absent are the tasks that give no output, and is set with the digest. They have failed for good, or their
                              parent task is absent, or their files were removed before the Job was resumed.
                            type: string
                          digest:
                            description: Digest is a hash of the blocks' content.
                              It is set once every task has succeeded or is absent.
                            pattern: ^[0-9a-f]{16}$
                            type: string
                          inputs:
                            description: Inputs is a hash of all that the output depends
                              on. Output with another hash is never used.
                            pattern: ^[0-9a-f]{16}$
                            type: string
                          scope:
                            description: 'Scope is the part of the stores that holds
                              the blocks: the Job''s UID, or a cache''s name.'
                            type: string
                          stage:
                            description: Stage is the stage's id.
                            format: int32
                            type: integer
                          tasks:
                            description: Tasks is how many tasks make it.
                            format: int32
                            type: integer
                        required:
                        - inputs
                        - scope
                        - stage
                        - tasks
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    scope:
                      description: 'Scope is the part of the stores that holds the
                        blocks: the Job''s UID, or a cache''s name.'
                      type: string
                    stage:
                      description: Stage is the stage's id.
                      format: int32
                      type: integer
                    survey:
                      description: Survey is the block that says what each of the
                        stage's tasks reads.
                      properties:
                        absent:
                          description: |-
                            Absent are the tasks that give no output, and is set with the digest. They have failed for good, or their
                            parent task is absent, or their files were removed before the Job was resumed.
                          type: string
                        digest:
                          description: Digest is a hash of the blocks' content. It
                            is set once every task has succeeded or is absent.
                          pattern: ^[0-9a-f]{16}$
                          type: string
                        inputs:
                          description: Inputs is a hash of all that the output depends
                            on. Output with another hash is never used.
                          pattern: ^[0-9a-f]{16}$
                          type: string
                        scope:
                          description: 'Scope is the part of the stores that holds
                            the blocks: the Job''s UID, or a cache''s name.'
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
                    tasks:
                      description: Tasks is how many tasks make it.
                      format: int32
                      type: integer
                  required:
                  - gaps
                  - inputs
                  - scope
                  - stage
                  - tasks
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              headway:
                description: |-
                  Headway is how many tasks of this stage and its descendants were done when the TaskSet was
                  submitted. A TaskSet with no more headway than an earlier one counts towards maxStageAttempts.
                format: int64
                type: integer
              indexes:
                description: Indexes are the tasks to run.
                type: string
              inputs:
                description: 'Inputs are what the tasks read: one for each of the
                  Stage''s inputs or, for Collect, the Stage''s own output.'
                items:
                  description: StageOutput is the output of a certain stage.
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
                    stage:
                      description: Stage is the stage's id.
                      format: int32
                      type: integer
                    tasks:
                      description: Tasks is how many tasks make it.
                      format: int32
                      type: integer
                  required:
                  - inputs
                  - scope
                  - stage
                  - tasks
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              job:
                description: Job is the Job's name.
                type: string
              kind:
                description: Kind is Run, for the steps' commands, or one of the built-in
                  tasks.
                enum:
                - Probe
                - Check
                - Survey
                - Reuse
                - Run
                - Collect
                - Seal
                - Record
                - Publish
                - Clean
                type: string
              output:
                description: Output is what the tasks make or act on.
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
              podOnly:
                description: PodOnly makes a Probe leave out the input files.
                type: boolean
              sources:
                description: Sources are earlier outputs of the same steps, in which
                  a Reuse looks. Their blocks may be gone.
                items:
                  description: Output identifies what a set of tasks made.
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
                type: array
                x-kubernetes-list-type: atomic
              stage:
                description: Stage is the Stage's id.
                format: int32
                type: integer
              survey:
                description: Survey is the block that says what each task reads.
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
              why:
                description: Why says what made another attempt necessary.
                type: string
            required:
            - attempt
            - indexes
            - job
            - kind
            - output
            - stage
            type: object
            x-kubernetes-validations:
            - message: spec is immutable
              rule: self == oldSelf
          status:
            description: Status is the durable record of its tasks.
            properties:
              done:
                description: Done are the tasks that have succeeded.
                type: string
              failure:
                description: Failure is why the TaskSet failed.
                properties:
                  message:
                    description: Message is the cause in full.
                    type: string
                  reason:
                    description: Reason is the cause in one CamelCase word.
                    type: string
                required:
                - message
                - reason
                type: object
              gaps:
                description: Gaps are the tasks that have failed for good while the
                  others went on.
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
              launched:
                description: Launched is how many attempts have been started.
                format: int64
                type: integer
              localBytes:
                description: LocalBytes is what tasks read from the store of their
                  own node.
                format: int64
                type: integer
              lostOutputs:
                description: |-
                  LostOutputs are the last ten losses of output that this TaskSet reads or makes, including those
                  that it was submitted to make good.
                items:
                  description: LostOutput is output of finished tasks that a store
                    no longer has.
                  properties:
                    indexes:
                      description: Indexes are those tasks. They are left out if the
                        list is long.
                      type: string
                    message:
                      description: Message says what happened.
                      type: string
                    node:
                      description: Node is where the pod or the output was.
                      type: string
                    stage:
                      description: Stage is the name of the Stage that made the output.
                      type: string
                    tasks:
                      description: Tasks is how many of that Stage's tasks lost their
                        output.
                      format: int32
                      type: integer
                    time:
                      description: Time is when the operator noticed.
                      format: date-time
                      type: string
                  required:
                  - message
                  - stage
                  - tasks
                  - time
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              lostPods:
                description: LostPods are the last ten pods that went silent, ended
                  or were deleted while they ran tasks of this TaskSet.
                items:
                  description: LostPod is a pod whose attempts had to start again
                    elsewhere.
                  properties:
                    message:
                      description: Message says what happened.
                      type: string
                    name:
                      description: Name is the pod's name.
                      type: string
                    node:
                      description: Node is where the pod or the output was.
                      type: string
                    time:
                      description: Time is when the operator noticed.
                      format: date-time
                      type: string
                  required:
                  - message
                  - name
                  - time
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              phase:
                description: Phase is Running, Succeeded or Failed, or Stopped while
                  its tasks are not wanted.
                type: string
              pod:
                description: Pod is what the tasks that are done ran in. A Job that
                  resumes this one compares it with its own pods.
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
              progress:
                description: Progress is the tasks that are done, out of all, as "2/6".
                type: string
              read:
                description: Read is what the tasks that are done have read from files
                  or Kafka, in a Stream's Job.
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
              remoteBytes:
                description: RemoteBytes is what tasks read from the stores of other
                  nodes.
                format: int64
                type: integer
              result:
                description: Result is what a built-in task returned.
                type: string
              retries:
                description: Retries are the unfinished tasks that have been tried
                  before, up to 1,000 of them.
                items:
                  description: TaskRetry is the record of one task's failed attempts.
                  properties:
                    disruptions:
                      description: Disruptions are the attempts that ended for other
                        reasons.
                      format: int32
                      type: integer
                    failures:
                      description: Failures are the attempts that failed by the task's
                        own fault.
                      format: int32
                      type: integer
                    index:
                      description: Index is the task's index.
                      format: int32
                      type: integer
                    lastAttempt:
                      description: LastAttempt is the number of the latest attempt
                        that is counted here, so that a new leader does not count
                        it again.
                      format: int32
                      type: integer
                    tier:
                      description: Tier is 1 if the task must have a pod to itself,
                        and one more for each doubling of its memory.
                      format: int32
                      type: integer
                  required:
                  - index
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              reuse:
                description: Reuse is what a Reuse task found.
                properties:
                  added:
                    description: Added is a file that the failed Job did not read,
                      which makes the stage start over.
                    type: string
                  empty:
                    description: Empty are the tasks that must not run, because their
                      files have been removed.
                    type: string
                  tasks:
                    description: Tasks are those that need not run, because they have
                      an earlier task's output.
                    type: string
                type: object
              running:
                description: Running is how many attempts are running.
                format: int32
                type: integer
              skew:
                description: Skew describes a task that is slow because it has far
                  more input than most.
                type: string
              succeeded:
                description: Succeeded is how many tasks are done.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
