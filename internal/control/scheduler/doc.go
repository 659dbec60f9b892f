// Package scheduler decides which task gets which slot, and how many pods each job should have. A set is the
// scheduler's view of a TaskSet. A pod belongs to one job, so pools share slots by limiting each job's pods.
//
// A [Scheduler] is a state machine with no clock, I/O or goroutine, so equal calls give equal decisions.
// Its caller must:
//
//  1. Report each change to jobs, sets, pods and attempts.
//  2. Call [Scheduler.Schedule], and carry out the kills and launches that it returns, in order.
//  3. Call [Scheduler.Tick] several times a second, and then Schedule.
//  4. Ask [Scheduler.Allocate] which pods a job should create and delete, and report them as they come and go.
//
// Each policy has a file: retry, avoidance, locality, stragglers, speculation, standby, stages, pools, contention and allocation.
package scheduler
