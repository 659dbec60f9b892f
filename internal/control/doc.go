// Package control has no code of its own. The packages below it make the operator's decisions:
// lifecycle for a Job, lineage for its Stages, and the scheduler for its tasks and pods, while the
// coordinator keeps the state that is in no API object.
//
// They are all pure: each is given the time, and has no I/O, lock or goroutine. The same calls
// therefore always give the same decisions, and the simulation can replay any run from its seed.
package control
