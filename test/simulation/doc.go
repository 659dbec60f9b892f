// Package simulation tests Millrace's promises under faults. It holds only tests.
//
// The real planner, lineage, lifecycle, driver, scheduler and tracker run in a model cluster: an
// API with versions and lagging caches, nodes, runners and stores that speak the real messages, and
// a volume. There is one goroutine, a simulated clock and one seed, so every run can be replayed.
package simulation
