// Package shuffle turns a task's output into a block, and parts of blocks into a task's input:
// it partitions, sorts, spills and merges. It knows nothing of stores or networks.
//
// A block is written through [NewLines] or [OpenFolder], and a store reads it through [Block].
// [WriteLines] and [Unpack] make a task's input from the parts, and plan.go divides a shuffle among tasks.
// Throughout, a "reader" is a task that reads blocks, and a layout is one way of dividing a block for readers.
//
// The same output always gives the same block, and the same parts the same input, whatever the
// memory budget. docs/reference/block-format.md describes the bytes, and defines section, segment, label and census.
package shuffle
