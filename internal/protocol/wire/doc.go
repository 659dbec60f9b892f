// Package wire is the protocol between the operator, runners and stores: its messages, and the few
// names and functions that all three must agree on. It imports no Kubernetes package.
package wire
