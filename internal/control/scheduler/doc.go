// Package scheduler decides which task gets which slot, and how many slots each job should have.
//
// It is a state machine with no clock, I/O or goroutine, and equal calls give equal decisions.
// Its caller keeps to this:
//
//  1. Say what is true: jobs, their task sets, their pods, and how attempts are doing.
//  2. Call Schedule, and carry out the launches and kills that it returns, in order.
//  3. Call Tick several times a second, and then Schedule.
//  4. Ask Allocate how a job's pods should change, and report the changes as they happen.
//
// A pod is a task pod. It belongs to one job, so pools share slots by deciding how many
// pods each job gets. Each policy has a file: retry, exclusion, locality, speculation, pools,
// contention and allocation.
package scheduler
