// Package shuffle turns a task's output into a block, and parts of blocks into a task's input:
// it partitions, sorts, spills and merges. It knows nothing of stores or networks.
//
// The same output always gives the same block, and the same parts the same input, whatever the
// memory budget. docs/block-format.md describes the bytes.
package shuffle
