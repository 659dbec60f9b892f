// Package scale measures the operator, as a process of its own on a real API server, against
// simulated kubelets and runners that speak the real protocol. Run it with `make bench-scale`.
package scale
