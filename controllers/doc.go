// Package controllers holds Millrace's reconcilers. Together they schedule task pods, detect heartbeat
// timeouts and lost shuffle outputs, and resubmit stages. In the order in which a Job meets them:
//
//   - job.go plans the Job into Stages, and writes its status up to the commit of its output.
//   - stage.go submits a TaskSet for each Stage that can run, and resubmits a Stage whose output is lost.
//   - taskset.go hands TaskSets to the scheduler, and writes their progress.
//   - pod.go creates the pods that the tasks need, and deletes those that are idle or lost.
//   - stream.go makes a Job for each of a Stream's batches, and keeps the pods that they share.
//   - heartbeat.go gives up the pods and stores that have gone silent.
//   - retention.go frees the blocks that nothing needs, and deletes expired Caches.
//   - cluster.go and pool.go pass on what the API says of nodes, store pods and Pools.
//
// A reconciler reads objects, asks internal/control what should be true, and writes objects. What it
// asks of the coordinator is an interface at the top of its file. Decisions flow down through specs,
// facts flow up through status, and each field has one writer. The first four reconcilers are keyed by
// Job, since what one Stage should do depends on all the others.
//
// [New] lists the reconcilers and what wakes each. [Setup] runs them in a manager, and the simulation
// in test/simulation runs them against a model of the API.
package controllers
