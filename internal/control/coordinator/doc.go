// Package coordinator is the leader's state in memory. It joins the scheduler and the tracker to the
// API's objects on one side, and to the messages of runners and stores on the other. Start at
// [Coordinator]. Each rule for handling a fault has a file:
//
//   - heartbeat.go: when a silent pod or store is given up.
//   - lostoutput.go: what follows when blocks are lost.
//   - blame.go: whether a failed attempt counts against its command.
//   - gaps.go: whether the Job goes on after a task has failed for good.
//   - ranin.go: what is recorded of the pods of finished tasks, for a Job that resumes this one.
//   - crew.go, streams.go: how a Stream's pods pass from batch to batch, and look for input in between.
//   - failover.go: how a new leader rebuilds this state.
//   - unusablestore.go: when a Job gives up a store that sends heartbeats, but that its pods cannot use.
//   - kills.go, revision.go: attempts that do not die, and runners of another version.
//
// The package is pure, and its caller keeps to this:
//
//  1. Make one call at a time. Set the time before it with At, and carry out Flush after it.
//  2. Call ExpireHeartbeats and Tick several times a second.
//  3. Write the DueStatuses, and say whether each was written. A task's result survives a failover only
//     in a TaskSet's status or in its runner, so runners keep results until StatusWritten.
package coordinator
