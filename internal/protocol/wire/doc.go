// Package wire is the protocol between the operator, runners and stores: its messages, and the few
// names and functions that all three must agree on. Start at [DispatchServer], which dispatch.proto
// defines. The .proto files are the source of the messages.
package wire
