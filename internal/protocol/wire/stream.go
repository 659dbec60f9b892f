package wire

import "fmt"

// StatesFolder is the folder of a checkpoint that has a StateFolder for each state.
const StatesFolder = "state"

// StateFolder returns the path in a checkpoint at which one Job of a batch leaves a step's lines.
func StateFolder(batch int64, job, step string) string {
	return fmt.Sprintf("%s/%08d-%s-%s", StatesFolder, batch, job, step)
}

// StandIn is the value that one of a batch's variables has in a Stream's pod, which outlasts the batch.
// The runner replaces it wherever the kubelet has copied it.
func StandIn(variable string) string { return "<" + variable + " of each batch>" }
