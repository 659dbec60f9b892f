// Package simulation tests Millrace's promises under faults. It holds only tests; start at
// simulate in simulation_test.go.
//
// The real reconcilers, and everything in internal/control, run in a model cluster: an API server
// with versions and lagging caches, nodes, runners and stores that exchange the real messages, and a
// volume. Each reconcile is a coroutine that is suspended at its API calls, so only one thing runs at a
// time. The clock is simulated and one seed decides every delay and fault, so any run can be replayed.
package simulation
